/* The operating system's part of support.h, for Linux. */
#include "support.h"

#ifndef _WIN32

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(int duration_ms) {
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000L}, NULL);
}

void set_variable(const char *name, const char *value) {
    CHECK((value ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

const char *full_path(const char *relative) {
    char folder[PATH_MAX];
    CHECK(getcwd(folder, sizeof folder));
    return format("%s/%s", folder, relative);
}

const char *own_path(void) { return "/proc/self/exe"; }

int is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

void make_folder(const char *path) {
    if (mkdir(path, 0700) != 0) FAIL("cannot make the folder %s", path);
}

void remove_empty_folder(const char *path) { CHECK(rmdir(path) == 0); }

int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

typedef struct {
    pthread_t id;
    void (*run)(void *);
    void *argument;
} Thread;

static void *run_thread(void *thread) {
    ((Thread *)thread)->run(((Thread *)thread)->argument);
    return NULL;
}

intptr_t start_thread(void (*run)(void *), void *argument) {
    Thread *thread = allocate(sizeof *thread);
    *thread = (Thread){.run = run, .argument = argument};
    CHECK(pthread_create(&thread->id, NULL, run_thread, thread) == 0);
    return (intptr_t)thread;
}

void join_thread(intptr_t thread) { CHECK(pthread_join(((Thread *)thread)->id, NULL) == 0); }

static int redirect(const char *path, int stream) {
    return !path || dup2(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600), stream) == stream;
}

intptr_t start_process(const char *const *command, const char *folder, const char *output, const char *errors) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (redirect(output, STDOUT_FILENO) && redirect(errors, STDERR_FILENO) && (!folder || chdir(folder) == 0))
        execv(command[0], (char *const *)command);
    _exit(127);
}

int wait_process(intptr_t process) {
    int status = 0;
    CHECK(waitpid((pid_t)process, &status, 0) == process);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int stop_process(intptr_t process) {
    CHECK(process > 0 && kill((pid_t)process, SIGTERM) == 0);
    return wait_process(process);
}

void kill_process(intptr_t process) {
    CHECK(process > 0 && kill((pid_t)process, SIGKILL) == 0);
    CHECK_NUMBER(128 + SIGKILL, wait_process(process));
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* With SO_REUSEADDR the server can listen beside this socket, so the port is never given up. */
void hold_port(Server *server) {
    if (server->port) return;
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(bind(holder, (struct sockaddr *)&address, length) == 0);
    CHECK(getsockname(holder, (struct sockaddr *)&address, &length) == 0);
    server->port = ntohs(address.sin_port);
    server->reservation = holder;
}

void share_port(Server *server) {
    int on = 1;
    CHECK(setsockopt((int)server->reservation, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
}

int port_is_open(int port) {
    struct sockaddr_in address = loopback(port);
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int connected = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return connected;
}

#endif
