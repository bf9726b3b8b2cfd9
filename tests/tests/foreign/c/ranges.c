/* NVTX's ranges, rightly and wrongly used. The argument chooses which. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static nvtxEventAttributes_t named(const char *text) {
    nvtxEventAttributes_t range = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = text;
    return range;
}

static void rightly(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t registered = named(NULL), plain = named("by attributes");
    registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    for (int step = 0; step < 10; step++) {
        char name[16];
        printf("%d\n", nvtxRangePushA("step"));
        for (int side = 0; side < 2; side++) {
            strcpy(name, side ? "right" : "left");
            nvtxRangePushA(name);
            usleep(2000);
            nvtxRangePop();
        }
        nvtxRangePushW(L"Δt");
        nvtxRangePop();
        /* Two domains, and ranges with ids, need not nest. */
        nvtxRangePushEx(&plain);
        nvtxDomainRangePushEx(domain, &registered);
        nvtxRangeId_t id = nvtxRangeStartA("started");
        nvtxRangePop();
        nvtxDomainRangePop(domain);
        usleep(2000);
        nvtxRangeEnd(id);
        printf("%d\n", nvtxRangePop());
    }
}

static void *end_range(void *id) {
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void *leave_open(void *unused) {
    nvtxRangePushA("left open");
    return unused;
}

static void on_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

static void mistake(const char *which, int round) {
    nvtxEventAttributes_t range = named("odd");
    char name[32];
    if (!strcmp(which, "null")) nvtxRangePushA(NULL), nvtxRangePushEx(NULL), nvtxRangePop(), nvtxRangePop();
    if (!strcmp(which, "version")) range.version = 99, nvtxRangePushEx(&range), nvtxRangePop();
    if (!strcmp(which, "handle")) range.messageType = NVTX_MESSAGE_TYPE_REGISTERED, nvtxRangePushEx(&range), nvtxRangePop();
    if (!strcmp(which, "pop")) nvtxRangePop();
    if (!strcmp(which, "push")) nvtxRangePushA("open");
    if (!strcmp(which, "names")) sprintf(name, "step %d", round), nvtxRangePushA(name), nvtxRangePop();
    if (!strcmp(which, "elsewhere") && round < 20) {
        nvtxRangeId_t id = nvtxRangeStartA("handed on");
        on_thread(end_range, &id);
    }
    if (!strcmp(which, "threads") && round < 20) on_thread(leave_open, NULL);
    if (!strcmp(which, "fork") && round < 3) {
        nvtxRangePushA("forking");
        pid_t child = fork();
        nvtxRangePop();
        if (child == 0) nvtxRangePushA("in child"), nvtxRangePop(), _exit(0);
        waitpid(child, NULL, 0);
    }
}

int main(int count, char **words) {
    if (count == 1) rightly();
    for (int round = 0; count > 1 && round < 10000; round++) mistake(words[1], round);
    nvtxRangePushA("last");
    nvtxRangePop();
    puts("done");
}
