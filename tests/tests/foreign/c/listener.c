/* A tool for NVTX, built on NVIDIA's header, which prints each push and pop. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const nvtxEventAttributes_t *range) {
    int is_right = range->size == NVTX_EVENT_ATTRIB_STRUCT_SIZE && range->messageType == NVTX_MESSAGE_TYPE_ASCII;
    return printf("[%s ", is_right ? range->message.ascii : "?");
}

static int pop(void) { return printf("]"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    const NvtxExportTableVersionInfo *version = export_table(NVTX_ETID_VERSIONINFO);
    NvtxFunctionTable table;
    unsigned length;
    version->SetInjectionNvtxVersion(NVTX_VERSION);
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &length) || length < NVTX_CBID_CORE_SIZE) return 0;
#ifndef DEAF
    *table[NVTX_CBID_CORE_RangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
#endif
    return 1;
}
