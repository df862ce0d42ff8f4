// Checks that the cuDNN which loads is the one whose headers were compiled in.
#include <cstdio>
#include <cudnn.h>

int main()
{
    size_t loaded = cudnnGetVersion();
    if (loaded != CUDNN_VERSION) {
        fprintf(stderr, "the headers are cuDNN %d, and the library that loads is %zu\n", CUDNN_VERSION, loaded);
        return 1;
    }
    printf("cuDNN %d.%d.%d links and loads\n", CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL);
    return 0;
}
