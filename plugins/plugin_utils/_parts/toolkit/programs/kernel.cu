// Runs a kernel on every card and compares its numbers with the host's.
#include <cstdio>
#include <cstdlib>
#include <vector>

static const int COUNT = 1 << 16;

static void check(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void scale_and_add(float *values)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] = 2.0f * values[index] + index;
}

int main()
{
    int cards = 0;
    check(cudaGetDeviceCount(&cards), "counting the cards");
    for (int card = 0; card < cards; card++) {
        std::vector<float> values(COUNT, 3.0f);
        const size_t bytes = COUNT * sizeof(float);
        float *on_card;
        check(cudaSetDevice(card), "selecting a card");
        check(cudaMalloc(&on_card, bytes), "allocating on the card");
        check(cudaMemcpy(on_card, &values[0], bytes, cudaMemcpyHostToDevice), "copying to the card");
        scale_and_add<<<COUNT / 256, 256>>>(on_card);
        check(cudaGetLastError(), "starting the kernel");
        check(cudaMemcpy(&values[0], on_card, bytes, cudaMemcpyDeviceToHost), "running the kernel");
        for (int index = 0; index < COUNT; index++) {
            if (values[index] != 6.0f + index) {
                fprintf(stderr, "card %d gave %g for number %d, not %g\n", card, values[index], index, 6.0 + index);
                return 1;
            }
        }
        check(cudaDeviceReset(), "releasing the card");
    }
    printf("%d right numbers on each of %d card(s)\n", COUNT, cards);
    return cards == 0;
}
