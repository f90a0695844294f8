/* The operating system's part of support.h, for Windows. Link with ws2_32. */
#include "support.h"

#ifdef _WIN32

#include <tlhelp32.h>

int64_t now_ms(void) { return (int64_t)GetTickCount64(); }

void sleep_ms(int duration_ms) { Sleep((DWORD)duration_ms); }

void set_variable(const char *name, const char *value) { CHECK(SetEnvironmentVariableA(name, value)); }

const char *full_path(const char *relative) {
    char *path = allocate(MAX_PATH);
    CHECK(GetFullPathNameA(relative, MAX_PATH, path, NULL) - 1 < MAX_PATH - 1);
    return path;
}

const char *own_path(void) {
    char *path = allocate(MAX_PATH);
    CHECK(GetModuleFileNameA(NULL, path, MAX_PATH) - 1 < MAX_PATH - 1);
    return path;
}

int is_folder(const char *path) {
    DWORD attributes = GetFileAttributesA(path);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
}

void make_folder(const char *path) {
    if (!CreateDirectoryA(path, NULL)) FAIL("cannot make the folder %s", path);
}

void remove_empty_folder(const char *path) { CHECK(RemoveDirectoryA(path)); }

int count_threads(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    int count = 0;
    for (BOOL found = Thread32First(snapshot, &entry); found; found = Thread32Next(snapshot, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(snapshot);
    return count;
}

typedef struct {
    void (*run)(void *);
    void *argument;
} Thread;

static DWORD WINAPI run_thread(void *thread) {
    ((Thread *)thread)->run(((Thread *)thread)->argument);
    return 0;
}

intptr_t start_thread(void (*run)(void *), void *argument) {
    Thread *thread = allocate(sizeof *thread);
    *thread = (Thread){run, argument};
    HANDLE handle = CreateThread(NULL, 0, run_thread, thread, 0, NULL);
    CHECK(handle);
    return (intptr_t)handle;
}

void join_thread(intptr_t thread) {
    CHECK(WaitForSingleObject((HANDLE)thread, INFINITE) == WAIT_OBJECT_0);
    CloseHandle((HANDLE)thread);
}

static HANDLE redirect(const char *path, DWORD stream) {
    if (!path) return GetStdHandle(stream);
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    HANDLE file =
        CreateFileA(path, FILE_APPEND_DATA, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, CREATE_ALWAYS, 0, NULL);
    CHECK(file != INVALID_HANDLE_VALUE);
    return file;
}

/* The system ends the processes of this job when this process ends. */
static HANDLE job_of_children(void) {
    static HANDLE job;
    if (job) return job;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    job = CreateJobObjectA(NULL, NULL);
    CHECK(SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits));
    return job;
}

intptr_t start_process(const char *const *command, const char *folder, const char *output, const char *errors) {
    char *line = format("\"%s\"", *command);
    while (*++command) {
        CHECK(!strchr(*command, '"'));
        line = format("%s \"%s\"", line, *command);
    }
    STARTUPINFOA startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    startup.hStdOutput = redirect(output, STD_OUTPUT_HANDLE);
    startup.hStdError = redirect(errors, STD_ERROR_HANDLE);
    PROCESS_INFORMATION child;
    /* Wine now and then fails to start a process at all. None of the program has run then, so it is safe to repeat. */
    const char *start_folder = folder ? full_path(folder) : NULL;
    for (int tries = 1; !CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, start_folder, &startup, &child); tries++)
        if (tries == 4) FAIL("cannot start %s: error %lu", line, GetLastError());
    AssignProcessToJobObject(job_of_children(), child.hProcess);
    CloseHandle(child.hThread);
    if (output) CloseHandle(startup.hStdOutput);
    if (errors) CloseHandle(startup.hStdError);
    return (intptr_t)child.hProcess;
}

int wait_process(intptr_t process) {
    DWORD status = 0;
    CHECK(WaitForSingleObject((HANDLE)process, INFINITE) == WAIT_OBJECT_0);
    CHECK(GetExitCodeProcess((HANDLE)process, &status));
    CloseHandle((HANDLE)process);
    return (int)status;
}

int stop_process(intptr_t process) {
    CHECK(TerminateProcess((HANDLE)process, 0));
    return wait_process(process);
}

void kill_process(intptr_t process) { stop_process(process); }

static struct sockaddr_in loopback(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((u_short)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
}

static SOCKET open_socket(void) {
    WSADATA started;
    CHECK(WSAStartup(MAKEWORD(2, 2), &started) == 0);
    return WSASocketA(AF_INET, SOCK_STREAM, 0, NULL, 0, WSA_FLAG_NO_HANDLE_INHERIT);
}

void hold_port(Server *server) {
    struct sockaddr_in address = loopback(server->port);
    int length = sizeof address;
    SOCKET holder = open_socket();
    EVENTUALLY(bind(holder, (struct sockaddr *)&address, length) == 0);
    CHECK(getsockname(holder, (struct sockaddr *)&address, &length) == 0);
    server->port = ntohs(address.sin_port);
    server->reservation = (intptr_t)holder;
}

void share_port(Server *server) { closesocket((SOCKET)server->reservation); }

int port_is_open(int port) {
    struct sockaddr_in address = loopback(port);
    SOCKET probe = open_socket();
    int connected = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    closesocket(probe);
    return connected;
}

#endif
