/* Preloaded into every process of a lab host, so that it reports Debian's kernel release, or a stand-in's. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    int result = syscall(SYS_uname, name);
    int file = open("/etc/lab-release", O_RDONLY | O_CLOEXEC);
    if (result == 0)
        strncpy(name->release, file < 0 ? RELEASE : "", sizeof name->release);
    if (result == 0 && file >= 0 && read(file, name->release, sizeof name->release - 1) < 0)
        result = -1;
    if (file >= 0)
        close(file);
    return result;
}
