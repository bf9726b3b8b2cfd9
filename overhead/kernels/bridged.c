/* `bridged KIND CALLS` makes so many calls through our C library, or as NVTX, Kokkos or PerfStubs would make them. The
 * library that NVTX_INJECTION64_PATH names gets the last three. Built with TOOL, this is such a library that does nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef TOOL
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static int nothing(void) { return 0; }
void kokkosp_begin_parallel_for(void) {}
void kokkosp_end_parallel_for(void) {}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned length;
    for (int module = NVTX_CB_MODULE_CORE; module <= NVTX_CB_MODULE_CORE2; module += 4) {
        callbacks->GetModuleFunctionTable(module, &table, &length);
        for (int at = 1; at < 16; at++) *table[at] = (NvtxFunctionPointer)nothing;
    }
    return 1;
}
#else
#include <nvtx3/nvToolsExt.h>

int main(int count, char **words) {
    long calls = atol(words[count - 1]);
    if (!strcmp(words[1], "text")) {
        for (long call = 0; call < calls; call++) nvtxRangePushA("halo exchange"), nvtxRangePop();
    } else if (!strcmp(words[1], "registered")) {
        nvtxEventAttributes_t range = {.version = NVTX_VERSION, .size = sizeof range};
        range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        range.message.registered = nvtxDomainRegisterStringA(NULL, "halo exchange");
        for (long call = 0; call < calls; call++) nvtxDomainRangePushEx(NULL, &range), nvtxDomainRangePop(NULL);
    } else {
        void *tool = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_NOW);
        void (*begin)(const char *, uint32_t, uint64_t *) = dlsym(tool, "kokkosp_begin_parallel_for");
        void (*end)(uint64_t) = dlsym(tool, "kokkosp_end_parallel_for");
        uint64_t id = 0;
        for (long call = 0; call < calls; call++) begin("halo exchange", 0, &id), end(id);
    }
}
#endif
