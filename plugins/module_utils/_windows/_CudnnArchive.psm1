# Private: unpacks a Windows cuDNN archive of any era, or a wheel, into one flat folder, and learns which cuDNN it is.

#AnsibleRequires -PowerShell ._Files

Add-Type -AssemblyName System.IO.Compression, System.IO.Compression.FileSystem

$MaxBytes = 20e9
$MaxEntries = 10000
$SpareBytes = 50MB
$ZlibPlace = 'bin/zlibwapi.dll'

function Get-CudnnPlace([string]$Name) {
    # Where an entry goes. Only its last part is used, so none can leave the toolkit.
    if ($Name -match '(^|/)include/(?<file>cudnn[\w.]*\.h)$') { "include/$($Matches.file)" }
    elseif ($Name -match '(^|/)(bin|lib)(/x64)?/(?<file>cudnn\w*\.dll)$') { "bin/$($Matches.file)" }
    elseif ($Name -match '(^|/)lib(/x64)?/(?<file>cudnn\w*\.lib)$') { "lib/x64/$($Matches.file)" }
}

function Read-Start([IO.Stream]$Stream, [int]$Count) {
    try { , (New-Object -TypeName IO.BinaryReader -ArgumentList $Stream).ReadBytes($Count) } finally { $Stream.Dispose() }
}

function Get-HeaderVersion([string]$Text) {
    $numbers = @(foreach ($name in 'MAJOR', 'MINOR', 'PATCHLEVEL') { if ($Text -cmatch "#\s*define\s+CUDNN_$name\s+(\d+)") { $Matches[1] } })
    if ($numbers.Count -eq 3) { $numbers -join '.' }
}

function Get-CudaMajor([string]$Name) {
    if ($Name -match 'cudnn-(?<major>\d+)\.\d+-windows|_cuda(?<major>\d+)[.\d]*-archive|cudnn_cu(?<major>\d+)-') { $Matches.major }
}

function Assert-Processor([string]$Source, [byte[]]$Start) {
    if ($Start.Length -lt 64 -or $Start[0] -ne 0x4D -or $Start[1] -ne 0x5A) { return }
    $header = [BitConverter]::ToUInt32($Start, 0x3C)
    if ($header + 6 -gt $Start.Length) { return }
    $other = @{ 0x14C = '32-bit x86'; 0xAA64 = 'arm64' }[[int][BitConverter]::ToUInt16($Start, $header + 4)]
    if ($other) { throw "$Source is built for $other, and this host needs the archive for x86_64." }
}

function Open-Zip([string]$Source) {
    $start = [Text.Encoding]::GetEncoding(28591).GetString((Read-Start ([IO.File]::OpenRead((Resolve-NativePath $Source))) 512))
    if ($start -match '<(!doctype|html)') { throw "$Source is a web page, probably NVIDIA's login page. Download the archive in a browser." }
    if ($start -cmatch '^(\x1f\x8b|\xfd7zXZ)') { throw "$Source is a tar archive, as cuDNN for Linux is, and this host needs the .zip for Windows." }
    try { [IO.Compression.ZipFile]::OpenRead((Resolve-NativePath $Source)) }
    catch { throw "$Source is cut off, or is no .zip or wheel ($($_.Exception.GetBaseException().Message)). Download it again." }
}

function Assert-Genuine([string]$Source, $Zip) {
    $bytes = 0
    foreach ($entry in $Zip.Entries) {
        $bytes += $entry.Length
        if ($Zip.Entries.Count -gt $MaxEntries -or $bytes -gt $MaxBytes) {
            throw "$Source unpacks to more than 20 GB or 10,000 entries, which no cuDNN archive does."
        }
        if ($entry.FullName -match '^[\\/]|:|(^|[\\/])\.\.([\\/]|$)') {
            throw "$Source has an entry that leaves its folder, '$($entry.FullName)', so it is no genuine cuDNN archive."
        }
        if ($entry.FullName -match 'libcudnn\w*\.so') { throw "$Source is cuDNN for Linux, and this host needs the archive for Windows." }
    }
}

function Expand-Entry([string]$Source, $Entry, [string]$Place, [string]$Folder) {
    # Returns the entry's first bytes, and its record for the manifest. With no folder it only reads: that is check mode.
    try {
        $start = Read-Start $Entry.Open() 256KB
        Assert-Processor $Source $start
        $record = @{ size = $Entry.Length }
        if ($Folder) {
            $path = Resolve-NativePath "$Folder/$($Place -replace '.*/')"
            if (([IO.DriveInfo](Resolve-NativePath $Folder)).AvailableFreeSpace -lt $Entry.Length + $SpareBytes) {
                throw "The disk of $Folder is too full for $($Entry.Name). Free some space there."
            }
            [IO.Compression.ZipFileExtensions]::ExtractToFile($Entry, $path, $true)
            if (([IO.FileInfo]$path).Length -ne $Entry.Length) { throw [IO.InvalidDataException]'its size is wrong' }
            $record += @{ mtime = Get-UnixTime $path; sha256 = Get-FileDigest $path }
        }
        @{ start = $start; record = $record }
    }
    catch [IO.InvalidDataException] { throw "$Source is damaged at $($Entry.FullName). Download it again." }
}

function Expand-Cudnn([string]$Source, [string]$Folder) {
    $found = @{ files = @{}; version = $null; cuda = $null; source = 'archive' }
    $zip = Open-Zip $Source
    try {
        Assert-Genuine $Source $zip
        foreach ($entry in $zip.Entries) {
            $name = $entry.FullName.Replace('\', '/')
            if (-not $found.cuda) { $found.cuda = Get-CudaMajor $name.Split('/')[0] }
            if ($name -match '\.dist-info/') { $found.source = 'pypi' }
            $place = Get-CudnnPlace $name
            if (-not $place) { continue }
            $expanded = Expand-Entry $Source $entry $place $Folder
            $found.files[$place] = $expanded.record
            if (-not $found.version -and $place -like 'include/*') { $found.version = Get-HeaderVersion ([Text.Encoding]::ASCII.GetString($expanded.start)) }
        }
    }
    finally { $zip.Dispose() }
    if (-not $found.cuda) { $found.cuda = Get-CudaMajor ($Source -replace '.*[\\/]') }
    if (-not $found.version -or -not $found.files["bin/cudnn64_$($found.version.Split('.')[0]).dll"]) {
        throw "$Source lacks cuDNN's headers or its main DLL, such as cudnn64_9.dll. Use the library archive for Windows x86_64."
    }
    $found
}

function Test-NeedsZlib([string]$Version) { [version]$Version -ge [version]'8.3' -and [version]$Version -lt [version]'9.2' }

function Expand-Zlib([string]$Source, [string]$Folder) {
    # Returns the manifest's entry.
    if (-not (Test-File $Source)) { throw "zlib is $Source, which is no file on the host. Copy or download it there first." }
    $zip = Open-Zip $Source
    try {
        Assert-Genuine $Source $zip
        $entry = $zip.Entries | Where-Object { $_.FullName -match '(^|[\\/])zlibwapi\.dll$' } | Select-Object -First 1
        if (-not $entry) { throw "$Source holds no zlibwapi.dll. Use zlib123dllx64.zip." }
        (Expand-Entry $Source $entry $ZlibPlace $Folder).record
    }
    finally { $zip.Dispose() }
}

Export-ModuleMember -Function Get-CudnnPlace, Expand-Cudnn, Expand-Zlib, Test-NeedsZlib
