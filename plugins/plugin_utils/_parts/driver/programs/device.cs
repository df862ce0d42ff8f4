// device.py for hosts that have no Python. Windows PowerShell compiles C# 5.
using System;
using System.Diagnostics;
using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;

public static class Cards
{
    const string Driver = "nvcuda";
    const int CopyBytes = 32 << 20, CopyRounds = 8, Threads = 256;
    const int Multiprocessors = 16, Ecc = 32, MemoryBusBits = 37, Major = 75, Minor = 76;

    // out[thread] = thread * thread + 1
    const string Ptx = @"
.version 3.1
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out)
{
    .reg .u32 %r<3>;
    .reg .u64 %rd<5>;
    ld.param.u64 %rd1, [out];
    cvta.to.global.u64 %rd2, %rd1;
    mov.u32 %r1, %tid.x;
    mad.lo.u32 %r2, %r1, %r1, 1;
    mul.wide.u32 %rd3, %r1, 4;
    add.u64 %rd4, %rd2, %rd3;
    st.global.u32 [%rd4], %r2;
    ret;
}
";

    [DllImport(Driver)] static extern int cuInit(uint flags);
    [DllImport(Driver)] static extern int cuGetErrorString(int status, out IntPtr text);
    [DllImport(Driver)] static extern int cuDeviceGetCount(out int count);
    [DllImport(Driver)] static extern int cuDeviceGet(out int device, int ordinal);
    [DllImport(Driver)] static extern int cuDeviceGetName(StringBuilder name, int size, int device);
    [DllImport(Driver)] static extern int cuDeviceGetAttribute(out int value, int attribute, int device);
    [DllImport(Driver)] static extern int cuDeviceTotalMem_v2(out long bytes, int device);
    [DllImport(Driver)] static extern int cuDevicePrimaryCtxRetain(out IntPtr context, int device);
    [DllImport(Driver)] static extern int cuDevicePrimaryCtxRelease(int device);
    [DllImport(Driver)] static extern int cuCtxSetCurrent(IntPtr context);
    [DllImport(Driver)] static extern int cuCtxSynchronize();
    [DllImport(Driver)] static extern int cuMemAlloc_v2(out IntPtr memory, long size);
    [DllImport(Driver)] static extern int cuMemAllocHost_v2(out IntPtr memory, long size);
    [DllImport(Driver)] static extern int cuMemcpyHtoD_v2(IntPtr to, IntPtr from, long size);
    [DllImport(Driver)] static extern int cuMemcpyDtoD_v2(IntPtr to, IntPtr from, long size);
    [DllImport(Driver)] static extern int cuMemcpyDtoH_v2(IntPtr to, IntPtr from, long size);
    [DllImport(Driver)] static extern int cuModuleLoadData(out IntPtr module, string ptx);
    [DllImport(Driver)] static extern int cuModuleGetFunction(out IntPtr function, IntPtr module, string name);
    [DllImport(Driver)] static extern int cuLaunchKernel(
        IntPtr function, uint gridX, uint gridY, uint gridZ, uint blockX, uint blockY, uint blockZ, uint shared,
        IntPtr stream, IntPtr[] parameters, IntPtr extra);

    static void Check(int status, string what)
    {
        if (status == 0) return;
        IntPtr text;
        cuGetErrorString(status, out text);
        throw new Exception(what + " failed with error " + status + ": " + Marshal.PtrToStringAnsi(text));
    }

    static int Attribute(int attribute, int device)
    {
        int value;
        Check(cuDeviceGetAttribute(out value, attribute, device), "asking for a property");
        return value;
    }

    static IntPtr OnCard(long size)
    {
        IntPtr memory;
        Check(cuMemAlloc_v2(out memory, size), "allocating on the card");
        return memory;
    }

    static IntPtr OnHost(long size)
    {
        IntPtr memory;
        Check(cuMemAllocHost_v2(out memory, size), "allocating pinned memory");
        return memory;
    }

    static string Properties(int device)
    {
        long memory;
        Check(cuDeviceTotalMem_v2(out memory, device), "asking for the memory");
        return string.Format(
            "compute capability {0}.{1}, {2} multiprocessors, {3} MiB on a {4}-bit bus, ECC {5}",
            Attribute(Major, device), Attribute(Minor, device), Attribute(Multiprocessors, device), memory >> 20,
            Attribute(MemoryBusBits, device), Attribute(Ecc, device) != 0 ? "on" : "off");
    }

    static string Rate(string label, Func<int> copy)
    {
        Stopwatch clock = Stopwatch.StartNew();
        for (int round = 0; round < CopyRounds; round++) Check(copy(), "copying " + label);
        Check(cuCtxSynchronize(), "copying " + label);
        double rate = (double)CopyRounds * CopyBytes / clock.Elapsed.TotalSeconds / 1e9;
        return rate.ToString("F1", CultureInfo.InvariantCulture) + " GB/s " + label;
    }

    static string Bandwidth()
    {
        byte[] data = new byte[CopyBytes];
        for (int index = 0; index < CopyBytes; index++) data[index] = (byte)index;
        IntPtr sent = OnHost(CopyBytes), received = OnHost(CopyBytes), first = OnCard(CopyBytes), second = OnCard(CopyBytes);
        Marshal.Copy(data, 0, sent, CopyBytes);
        string rates = string.Join(
            ", ",
            Rate("to the card", () => cuMemcpyHtoD_v2(first, sent, CopyBytes)),
            Rate("on the card", () => cuMemcpyDtoD_v2(second, first, CopyBytes)),
            Rate("from the card", () => cuMemcpyDtoH_v2(received, second, CopyBytes)));
        Marshal.Copy(received, data, 0, CopyBytes);
        for (int index = 0; index < CopyBytes; index++)
            if (data[index] != (byte)index) throw new Exception("data came back from the card changed");
        return rates;
    }

    static string Kernel()
    {
        const int size = Threads * sizeof(int);
        IntPtr module, function, output = OnCard(size), numbers = OnHost(size), parameter = OnHost(IntPtr.Size);
        Check(cuModuleLoadData(out module, Ptx), "compiling the kernel");
        Check(cuModuleGetFunction(out function, module, "squares"), "finding the kernel");
        Marshal.WriteIntPtr(parameter, output);
        Check(cuLaunchKernel(function, 1, 1, 1, Threads, 1, 1, 0, IntPtr.Zero, new[] { parameter }, IntPtr.Zero), "starting the kernel");
        Check(cuMemcpyDtoH_v2(numbers, output, size), "running the kernel");
        for (int thread = 0; thread < Threads; thread++)
            if (Marshal.ReadInt32(numbers, thread * sizeof(int)) != thread * thread + 1)
                throw new Exception("a kernel ran and gave wrong numbers");
        return Threads + " right numbers";
    }

    public static string Load()
    {
        IntPtr text;
        try { cuGetErrorString(0, out text); }
        catch (Exception error) { throw new Exception(Driver + " does not load: " + error.Message); }
        return Driver + " loads";
    }

    public static string Count(int listed)
    {
        int count;
        Check(cuInit(0), "starting CUDA");
        Check(cuDeviceGetCount(out count), "counting the cards");
        if (count < listed) throw new Exception("CUDA sees " + count + " of the host's " + listed + " card(s)");
        return "CUDA sees " + count + " card(s)";
    }

    public static string[] Ask(string question)
    {
        int count;
        Check(cuInit(0), "starting CUDA");
        Check(cuDeviceGetCount(out count), "counting the cards");
        if (count == 0) throw new Exception("CUDA finds no card");
        string[] answers = new string[count];
        for (int ordinal = 0; ordinal < count; ordinal++)
        {
            int device;
            IntPtr context;
            StringBuilder name = new StringBuilder(256);
            Check(cuDeviceGet(out device, ordinal), "selecting a card");
            Check(cuDeviceGetName(name, name.Capacity, device), "asking for the name");
            if (question == "Properties")
            {
                answers[ordinal] = name + ": " + Properties(device);
                continue;
            }
            Check(cuDevicePrimaryCtxRetain(out context, device), "opening the card");
            Check(cuCtxSetCurrent(context), "opening the card");
            string answer = question == "Bandwidth" ? Bandwidth() : Kernel();
            answers[ordinal] = name + ": " + answer;
            Check(cuDevicePrimaryCtxRelease(device), "releasing the card");
        }
        return answers;
    }
}
