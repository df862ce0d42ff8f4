# Private: every call that only Windows has. The rest of the collection's PowerShell also runs on other systems.

function Get-WindowsSystem {
    $system = Get-CimInstance -ClassName Win32_OperatingSystem
    @{
        name = [Net.Dns]::GetHostName()
        build = [int]$system.BuildNumber
        server = $system.ProductType -ne 1
        arch = $env:PROCESSOR_ARCHITECTURE
        boot_id = [string]$system.LastBootUpTime.ToFileTimeUtc()
        chassis = @(Get-CimInstance -ClassName Win32_SystemEnclosure | ForEach-Object { $_.ChassisTypes })
    }
}

function Get-WindowsAccount {
    $identity = [Security.Principal.WindowsIdentity]::GetCurrent()
    $principal = [Security.Principal.WindowsPrincipal]$identity
    @{ name = $identity.Name; sid = $identity.User.Value; elevated = $principal.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator) }
}

function Get-WindowsFolder {
    @{
        programs = $env:ProgramFiles
        programs_x86 = ${env:ProgramFiles(x86)}
        data = $env:ProgramData
        system = [Environment]::SystemDirectory
    }
}

function Get-NvidiaDevice {
    # Win32_VideoController would miss a card that has no driver.
    foreach ($device in Get-CimInstance -ClassName Win32_PnPEntity -Filter "PNPDeviceID LIKE 'PCI\\VEN_10DE%'") {
        $found = @{
            id = $device.PNPDeviceID
            hardware_ids = @($device.HardwareID) + @($device.CompatibleID)
            # Once the PnpDevice module is loaded, the plain property gives a name in place of the number.
            problem = [int]$device.CimInstanceProperties['ConfigManagerErrorCode'].Value
        }
        $names = 'BusNumber', 'Address', 'DriverVersion', 'DriverProvider'
        $properties = Get-PnpDeviceProperty -InstanceId $found.id -KeyName ($names -replace '^', 'DEVPKEY_Device_') -ErrorAction SilentlyContinue
        foreach ($name in $names) { $found[$name] = ($properties | Where-Object { $_.KeyName -eq "DEVPKEY_Device_$name" }).Data }
        $found
    }
}

function Get-MachineKey([string]$Path) {
    # The values (not expanded) and subkeys of a key under HKEY_LOCAL_MACHINE, or nothing.
    try { $key = [Microsoft.Win32.Registry]::LocalMachine.OpenSubKey($Path) }
    catch [Security.SecurityException] { return }
    if (-not $key) { return }
    try {
        $values = @{}
        foreach ($name in $key.GetValueNames()) {
            if ($name) { $values[$name] = [string]$key.GetValue($name, $null, 'DoNotExpandEnvironmentNames') }
        }
        @{ entries = $values; subkeys = @($key.GetSubKeyNames()) }
    }
    finally { $key.Dispose() }
}

function Get-OwnedProcess {
    $processes = if ((Get-WindowsAccount).elevated) { Get-Process -IncludeUserName } else { Get-Process }
    foreach ($process in $processes) { @{ pid = $process.Id; name = $process.Name; user = [string]$process.UserName } }
}

function Get-FileSignature([string]$Path) {
    $signature = Get-AuthenticodeSignature -LiteralPath $Path
    $certificate = $signature.SignerCertificate
    @{ status = [string]$signature.Status; signer = $(if ($certificate) { $certificate.GetNameInfo('SimpleName', $false) }) }
}

function Get-FileAccess([string]$Path) {
    # Its owner and the rights that it grants, by SID. Those that only its children inherit are left out.
    $acl, $sid = (Get-Acl -LiteralPath $Path), [Security.Principal.SecurityIdentifier]
    $grants = foreach ($rule in $acl.GetAccessRules($true, $true, $sid)) {
        if ($rule.AccessControlType -eq 'Allow' -and "$($rule.PropagationFlags)" -notmatch 'InheritOnly') {
            @{ sid = $rule.IdentityReference.Value; rights = [int]$rule.FileSystemRights }
        }
    }
    @{ owner = $acl.GetOwner($sid).Value; grants = @($grants) }
}

function Stop-ProcessTree([Diagnostics.Process]$Process) {
    Start-Process -FilePath "$([Environment]::SystemDirectory)\taskkill.exe" -ArgumentList "/f /t /pid $($Process.Id)" -WindowStyle Hidden -Wait
}

Export-ModuleMember -Function *
