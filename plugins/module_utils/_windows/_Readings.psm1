# Private: everything that gpu_facts reads on a Windows host, in one pass. The controller says what it means.

#AnsibleRequires -PowerShell ._CudnnMerge
#AnsibleRequires -PowerShell ._Files
#AnsibleRequires -PowerShell ._Programs
#AnsibleRequires -PowerShell ._TorchEnvironment
#AnsibleRequires -PowerShell ._TorchInventory
#AnsibleRequires -PowerShell ._Trust
#AnsibleRequires -PowerShell ._WindowsOnly

$CurrentVersion = 'SOFTWARE\Microsoft\Windows\CurrentVersion'
$SessionManager = 'SYSTEM\CurrentControlSet\Control\Session Manager'

function Get-MachineValue([string]$Path) {
    $key = Get-MachineKey $Path
    if ($key) { $key.entries } else { @{} }
}

function Test-Trusted([string]$Program, [hashtable]$PassedOver) {
    $reason = Get-Exposure $Program
    if ($reason) { $PassedOver[$Program] = $reason }
    -not $reason
}

function Read-Smi([string]$Program, [double]$Timeout) {
    $answer = Invoke-Program -Command $Program, '-q', '-x' -Timeout $Timeout
    if ($null -ne $answer.rc -and $answer.stdout -notmatch '<nvidia_smi_log') { $answer = Invoke-Program -Command $Program, '-q' -Timeout $Timeout }
    if ($answer.rc -eq 0) {
        $query = Invoke-Program -Command $Program, '--query-gpu=pci.bus_id,compute_cap', '--format=csv,noheader' -Timeout $Timeout
        $answer.capabilities = if ($query.rc -eq 0) { $query.stdout } else { '' }
    }
    $answer
}

function Read-Toolkit([hashtable]$Folders, [double]$Timeout, [hashtable]$PassedOver) {
    $parent, $key = "$($Folders.programs)\NVIDIA GPU Computing Toolkit\CUDA", 'SOFTWARE\NVIDIA Corporation\GPU Computing Toolkit\CUDA'
    $roots = @(foreach ($name in Get-FolderName $parent) { "$parent\$name" })
    $roots += @(foreach ($name in (Get-MachineKey $key).subkeys) { "$((Get-MachineValue "$key\$name").InstallDir)".TrimEnd('\') })
    foreach ($root in $roots | Where-Object { $_ -and (Test-Path -LiteralPath $_) } | Sort-Object -Unique) {
        if (-not (Test-Trusted "$root\bin\nvcc.exe" $PassedOver)) { continue }
        $manifest = Read-SoundManifest $root
        @{
            path = $root
            nvcc = Invoke-Program -Command "$root\bin\nvcc.exe", '--version' -Timeout $Timeout
            version_json = Read-Json "$root/version.json"
            cudnn_manifest = $manifest
            cudnn_damaged = @(if ($manifest -and $manifest.complete) { Get-DamagedCudnnFile $root $manifest })
            cudnn_store = Test-Folder "$root/.gpulab-cudnn"
            cudnn_defines = @(
                foreach ($header in 'cudnn_version.h', 'cudnn.h') { "$(Read-Text "$root/include/$header")" -split '\r?\n' -match 'define\s+CUDNN_[MP]' }
            )
            files = Get-FileListing $root 'bin', 'bin/x64', 'include', 'lib/x64', 'nvvm/bin', 'extras/demo_suite'
        }
    }
}

function Read-VisualStudio([hashtable]$Folders, [double]$Timeout) {
    # Without -products, vswhere leaves out the Build Tools.
    $vswhere = "$($Folders.programs_x86)\Microsoft Visual Studio\Installer\vswhere.exe"
    $answer = Invoke-Program -Command $vswhere, '-products', '*', '-prerelease', '-format', 'json', '-utf8' -Timeout $Timeout
    if ($answer.rc -ne 0) { return }
    foreach ($instance in (ConvertFrom-Json -InputObject $answer.stdout)) {
        $tools = "$($instance.installationPath)\VC\Tools\MSVC"
        @{
            path = [string]$instance.installationPath
            product = [string]$instance.productId
            version = [string]$instance.installationVersion
            toolsets = @(Get-FolderName $tools | Where-Object { Test-File "$tools\$_\bin\Hostx64\x64\cl.exe" })
        }
    }
}

function Read-Python([hashtable]$PassedOver) {
    # Only those that were installed for all users.
    foreach ($tag in (Get-MachineKey 'SOFTWARE\Python\PythonCore').subkeys) {
        $path = (Get-MachineValue "SOFTWARE\Python\PythonCore\$tag\InstallPath").ExecutablePath
        if ($path -and (Test-File $path) -and (Test-Trusted $path $PassedOver)) { @{ tag = $tag; path = $path } }
    }
}

function Find-Conda([hashtable]$Folders, [string]$SearchPath, [hashtable]$PassedOver) {
    $places = @(foreach ($name in 'miniforge3', 'miniconda3', 'anaconda3') { "$($Folders.data)\$name\Scripts" })
    $onPath = [Environment]::ExpandEnvironmentVariables($SearchPath).Split(';') -match '^[A-Z]:\\'
    $places += @($onPath | ForEach-Object { $_.TrimEnd('\'); $_ -replace 'condabin\\?$', 'Scripts' })
    foreach ($place in $places) {
        # PATH may name a drive that is not there.
        $conda = "$place\conda.exe"
        if ((Test-Path -LiteralPath $conda -ErrorAction Ignore) -and (Test-Trusted $conda $PassedOver)) { return $conda }
    }
    $null
}

function Read-Uninstaller {
    foreach ($name in @((Get-MachineKey "$CurrentVersion\Uninstall").subkeys) -like '{B2FE1952-0186-46C3-BAEC-A80AA35AC5B8}_*') {
        if ((Get-MachineValue "$CurrentVersion\Uninstall\$name").UninstallString) { $name }
    }
}

function Invoke-IdleCommand([hashtable]$Folders, [string]$Command) {
    if (-not $Command) { return $null }
    $encoded = [Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes($Command))
    $shell = "$($Folders.system)\WindowsPowerShell\v1.0\powershell.exe"
    Invoke-Program -Command $shell, '-NoProfile', '-NonInteractive', '-EncodedCommand', $encoded -Timeout 60
}

function Read-WindowsHost([Collections.IDictionary]$Options) {
    $folders = Get-WindowsFolder
    $environment = Get-MachineValue "$SessionManager\Environment"
    $smi = "$($folders.system)\nvidia-smi.exe", "$($folders.programs)\NVIDIA Corporation\NVSMI\nvidia-smi.exe" |
        Where-Object { Test-File $_ } | Select-Object -First 1
    $torchPath = if ($Options.torch_path) { $Options.torch_path } else { "$($folders.programs)\gpulab\torch" }
    # Other variables may hold secrets.
    $variables, $passedOver = @{}, @{}
    foreach ($name in @($environment.Keys) -match '^(Path|CUDA_PATH.*)$') { $variables[$name] = $environment[$name] }
    @{
        system = Get-WindowsSystem
        account = Get-WindowsAccount
        folders = $folders
        secure_boot = (Get-MachineValue 'SYSTEM\CurrentControlSet\Control\SecureBoot\State').UEFISecureBootEnabled
        reboot_keys = @("Component Based Servicing\RebootPending", "WindowsUpdate\Auto Update\RebootRequired" | Where-Object { Get-MachineKey "$CurrentVersion\$_" })
        devices = @(Get-NvidiaDevice)
        smi_path = [string]$smi
        smi = $(if ($smi) { Read-Smi $smi $Options.timeout })
        system_files = @(foreach ($name in 'nvcuda.dll', 'msvcp140.dll', 'vcruntime140_1.dll') { if (Test-File "$($folders.system)\$name") { $name } })
        processes = @(Get-OwnedProcess)
        idle = Invoke-IdleCommand $folders $Options.idle_command
        variables = $variables
        toolkits = @(Read-Toolkit $folders $Options.timeout $passedOver)
        visual_studios = @(Read-VisualStudio $folders $Options.timeout)
        pythons = @(Read-Python $passedOver)
        conda = Find-Conda $folders $environment.Path $passedOver
        passed_over = $passedOver
        uninstallers = @(Read-Uninstaller)
        torch_path = $torchPath
        torch = Read-TorchEnvironment $torchPath
        kept = @(Get-KeptFolder $torchPath)
        state = Get-MachineValue 'SOFTWARE\gpulab\format1'
        proof = Read-Json "$($folders.programs)\gpulab\proof.json"
    }
}

Export-ModuleMember -Function Read-WindowsHost
