/* Preloaded into every process of a lab host, so that it reports Debian's kernel release. */
#define _GNU_SOURCE
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    int result = syscall(SYS_uname, name);
    if (result == 0)
        strcpy(name->release, RELEASE);
    return result;
}
