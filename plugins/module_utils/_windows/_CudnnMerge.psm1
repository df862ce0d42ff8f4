# Private: puts a cuDNN into a Windows toolkit, and takes it out again. The manifest is that of _cudnn/manifest.py.
#
# The archive is unpacked and checked beside the toolkit first. The manifest is marked incomplete while files move,
# so a run that was killed is noticed, and the next one finishes it.

#AnsibleRequires -PowerShell ._CudnnArchive
#AnsibleRequires -PowerShell ._Files
#AnsibleRequires -PowerShell ._Trust

$Format = 1
$Store = '.gpulab-cudnn'
$Folders = 'bin', 'bin/x64', 'include', 'lib', 'lib/x64'
$ZlibPlace = 'bin/zlibwapi.dll'

function Test-ManifestShape([hashtable]$Manifest) {
    if (-not $Manifest -or $Manifest.format -isnot [ValueType] -or $Manifest.format -ne $Format) { return $false }
    if ($Manifest.complete -isnot [bool] -or $Manifest.files -isnot [hashtable]) { return $false }
    if ($Manifest.displaced -isnot [array] -or $Manifest.created -isnot [array]) { return $false }
    foreach ($name in @($Manifest.files.Keys) + $Manifest.displaced + $Manifest.created) {
        if ($name -isnot [string] -or $name -match '(^|[\\/])\.{0,2}([\\/]|$)') { return $false }
    }
    if (-not $Manifest.complete) { return $true }
    foreach ($entry in @($Manifest.files.Values) + , $Manifest.archive) {
        if ($entry -isnot [hashtable] -or $entry.size -isnot [ValueType] -or $entry.sha256 -isnot [string]) { return $false }
    }
    $Manifest.version -is [string] -and $Manifest.files.Count -gt 0
}

function Read-SoundManifest([string]$Root) {
    # One of another shape counts as lost, and the next merge writes it anew.
    $manifest = Read-Json "$Root/$Store/manifest.json"
    if (Test-ManifestShape $manifest) { $manifest } else { $null }
}

function Read-Manifest([string]$Root) {
    $stored = Read-Json "$Root/$Store/manifest.json"
    if ($stored -and $stored.format -is [ValueType] -and $stored.format -gt $Format) {
        throw "$Root\$Store\manifest.json was written by a later release of gpulab.cuda. Upgrade the collection."
    }
    $manifest = Read-SoundManifest $Root
    if (-not $manifest -and (Test-Folder "$Root/$Store")) { return New-LostManifest $Root }
    $manifest
}

function New-LostManifest([string]$Root) {
    # With the store still there, the cuDNN in the toolkit is ours, and what the store holds was set aside.
    $files = @{}
    foreach ($name in Get-PresentFile $Root) { $files[$name] = @{} }
    @{ format = $Format; files = $files; displaced = @(Get-PresentFile "$Root/$Store/displaced"); created = @() }
}

function Get-PresentFile([string]$Root) { (Get-FileListing $Root $Folders).Keys | Where-Object { Get-CudnnPlace $_ } | Sort-Object }

function Save-Manifest([string]$Root, [hashtable]$Manifest, [bool]$Complete) {
    $Manifest.complete = $Complete
    Write-Json "$Root/$Store/manifest.json" $Manifest
}

function Assert-Checksum([string]$Source, [string]$Checksum) {
    if ($Checksum.Trim() -notmatch '^((?<algorithm>md5|sha1|sha256|sha512):\s*)?(?<digits>[0-9a-f]{32,128})$') {
        throw "checksum is '$Checksum', but must look like sha256:<hexadecimal digits>."
    }
    $digits = $Matches.digits
    $algorithm = @($Matches.algorithm, @{ 32 = 'md5'; 40 = 'sha1'; 128 = 'sha512' }[$digits.Length], 'sha256') | Where-Object { $_ }
    $found = Get-FileDigest $Source @($algorithm)[0]
    if ($found -ne $digits) { throw "$Source has the checksum $found, and $digits was expected. Download it again." }
}

function Get-Identity([string]$Source) {
    $file = [IO.FileInfo](Resolve-NativePath $Source)
    $epoch = [DateTime]::new(1970, 1, 1, 0, 0, 0, [DateTimeKind]::Utc)
    @{ name = $file.Name; size = $file.Length; mtime_ns = ($file.LastWriteTimeUtc - $epoch).Ticks * 100 }
}

function Get-DamagedCudnnFile([string]$Root, [hashtable]$Manifest) {
    # Only a file whose time has changed is read: a daily run must not hash a gigabyte.
    foreach ($name in $Manifest.files.Keys | Sort-Object) {
        $entry, $file = $Manifest.files[$name], [IO.FileInfo](Resolve-NativePath "$Root/$name")
        if (-not $file.Exists -or $file.Length -ne $entry.size) { $name }
        elseif ((Get-UnixTime $file) -ne $entry.mtime -and (Get-FileDigest $file.FullName) -ne $entry.sha256) { $name }
    }
}

function Assert-Version([string]$Source, [string]$Found, [string]$Expected) {
    $wanted = "$($Expected.Trim())."
    if ($Expected -and -not "$Found.".StartsWith($wanted) -and -not $wanted.StartsWith("$Found.")) {
        throw "$Source is cuDNN $Found, and $Expected was expected. Use another file, or that version."
    }
}

function Test-Merged([string]$Root, [hashtable]$Manifest, [string]$Source) {
    # A file that looks untouched is not hashed again.
    if (-not $Manifest -or -not $Manifest.complete) { return $false }
    if (Get-DamagedCudnnFile $Root $Manifest) { return $false }
    if ((Test-NeedsZlib $Manifest.version) -and -not (Test-File "$Root/$ZlibPlace")) { return $false }
    $identity = Get-Identity $Source
    $differing = @($identity.Keys | Where-Object { $identity[$_] -ne $Manifest.archive[$_] })
    $differing.Count -eq 0 -or $Manifest.archive.sha256 -eq (Get-FileDigest $Source)
}

function Assert-NotInUse([string]$Root, [string[]]$Names) {
    # Windows refuses to remove a DLL that a program has loaded, which would leave half a cuDNN.
    foreach ($name in $Names | Where-Object { $_ -like '*.dll' -and (Test-File "$Root/$_") }) {
        try { [IO.File]::Open((Resolve-NativePath "$Root/$name"), 'Open', 'ReadWrite', 'None').Dispose() }
        catch [IO.IOException] { throw "A program is using $name in $Root. End it, and run again." }
        catch [UnauthorizedAccessException] { Write-Verbose "$name is read-only, which does not keep it from moving." }
    }
}

function New-Manifest([string]$Root, [hashtable]$Before, [Collections.IDictionary]$Options, [string]$Staging) {
    $source = $Options.src
    $manifest = Expand-Cudnn $source $Staging
    Assert-Version $source $manifest.version $Options.version
    if ((Read-Text "$Root/include/cuda.h") -cmatch '#\s*define\s+CUDA_VERSION\s+(\d+)\d{3}' -and $manifest.cuda -and $manifest.cuda -ne $Matches[1]) {
        throw "$source is cuDNN for CUDA $($manifest.cuda), and $Root is CUDA $($Matches[1]). Use that build."
    }
    $hasOwnZlib = (Test-File "$Root/$ZlibPlace") -and -not ($Before -and $Before.files[$ZlibPlace])
    if ((Test-NeedsZlib $manifest.version) -and -not $hasOwnZlib) {
        if (-not $Options.zlib) { throw "cuDNN $($manifest.version) needs zlibwapi.dll, and $Root\bin has none. Set zlib to a copy of zlib123dllx64.zip." }
        $manifest.files[$ZlibPlace] = Expand-Zlib $Options.zlib $Staging
    }
    $manifest + @{ format = $Format; archive = (Get-Identity $source) + @{ sha256 = Get-FileDigest $source } }
}

function Install-Staged([string]$Root, [hashtable]$Before, [hashtable]$Manifest, [string]$Staging) {
    $old = if ($Before) { $Before } else { @{ files = @{}; displaced = @(); created = @() } }
    $present = @(Get-PresentFile $Root)
    Assert-NotInUse $Root ($present + @($old.files.Keys))
    $Manifest.displaced = @(@($old.displaced) + @($present | Where-Object { -not $old.files.Contains($_) }) | Sort-Object -Unique)
    $needed = @($Manifest.files.Keys | ForEach-Object { $_ -replace '/[^/]*$'; $_ -replace '/.*' })
    $Manifest.created = @(@($old.created) + @($needed | Where-Object { -not (Test-Folder "$Root/$_") }) | Sort-Object -Unique)

    $during = $Manifest.Clone()
    $during.files = $old.files.Clone()
    foreach ($name in $Manifest.files.Keys) { $during.files[$name] = $Manifest.files[$name] }
    Save-Manifest $Root $during $false
    foreach ($name in $Manifest.displaced) {
        $kept = "$Root/$Store/displaced/$name"
        if ((Test-File "$Root/$name") -and -not (Test-File $kept)) { Move-File "$Root/$name" $kept }
    }
    foreach ($name in @($old.files.Keys) + $Manifest.displaced) { Remove-File "$Root/$name" }
    foreach ($name in $Manifest.files.Keys) { Move-File "$Staging/$($name -replace '.*/')" "$Root/$name" }
    Save-Manifest $Root $Manifest $true
}

function New-Result([bool]$Changed, [hashtable]$Before, [hashtable]$After) {
    $listings = foreach ($manifest in $Before, $After) {
        if ($manifest) { (@("cuDNN $($manifest.version)") + @($manifest.files.Keys | Sort-Object) + '') -join "`n" } else { '' }
    }
    @{ changed = $Changed; version = $After.version; diff = @{ before = $listings[0]; after = $listings[1] } }
}

function Add-Cudnn([string]$Root, [Collections.IDictionary]$Options, [bool]$CheckMode) {
    if (-not (Test-File $Options.src)) { throw "src is $($Options.src), which is no file on the host. Copy or download the archive there first." }
    $before = Read-Manifest $Root
    $merged = Test-Merged $Root $before $Options.src
    if ($Options.checksum -and -not ($merged -and $Options.checksum.EndsWith($before.archive.sha256))) {
        Assert-Checksum $Options.src $Options.checksum
    }
    if ($merged) {
        Assert-Version $Options.src $before.version $Options.version
        return New-Result $false $before $before
    }
    if ($CheckMode) { return New-Result $true $before (New-Manifest $Root $before $Options '') }
    $staging = "$Root/$Store-new"
    Remove-Folder $staging
    New-Folder $staging
    try {
        $manifest = New-Manifest $Root $before $Options $staging
        Install-Staged $Root $before $manifest $staging
    }
    finally { Remove-Folder $staging }
    New-Result $true $before $manifest
}

function Remove-Cudnn([string]$Root, [bool]$CheckMode) {
    $before = Read-Manifest $Root
    if ($before -and -not $CheckMode) {
        Assert-NotInUse $Root @($before.files.Keys)
        Save-Manifest $Root $before $false
        foreach ($name in $before.files.Keys) {
            if ($before.displaced -notcontains $name) { Remove-File "$Root/$name" }
        }
        foreach ($name in $before.displaced) {
            if (Test-File "$Root/$Store/displaced/$name") { Move-File "$Root/$Store/displaced/$name" "$Root/$name" }
        }
        foreach ($folder in $before.created | Sort-Object -Descending) {
            if (-not (Test-FolderHasContent "$Root/$folder")) { Remove-Folder "$Root/$folder" }
        }
        Remove-Folder "$Root/$Store-new"
        Remove-Folder "$Root/$Store"
    }
    New-Result ([bool]$before) $before $null
}

function Lock-Toolkit([string]$Root) {
    # Any user could hold a named mutex. This file exists only while it is held, and users cannot create it.
    $path, $deadline = (Resolve-NativePath "$Root/$Store-lock"), [DateTime]::UtcNow.AddMinutes(30)
    while ($true) {
        try { return [IO.FileStream]::new($path, 'OpenOrCreate', 'ReadWrite', 'None', 1, [IO.FileOptions]::DeleteOnClose) }
        catch [IO.IOException] {
            if ([DateTime]::UtcNow -gt $deadline) { throw }
            Start-Sleep -Milliseconds 200
        }
    }
}

function Merge-Cudnn([Collections.IDictionary]$Options, [bool]$CheckMode) {
    $root = $Options.dest.TrimEnd('\', '/')
    if ($Options.state -eq 'absent' -and -not (Test-Path -LiteralPath $root)) { return New-Result $false $null $null }
    if (-not (Test-Folder $root)) { throw "dest is $root, which is no folder. It must be the root of a CUDA toolkit." }
    foreach ($folder in @($Folders) + $Store) {
        $reason = Get-Exposure "$root\$folder\cudnn"
        if ($reason) { throw "An administrator changes no cuDNN in $root, because $reason. Take that right away." }
    }
    $lock = if (-not $CheckMode) { Lock-Toolkit $root }
    try {
        if ($Options.state -eq 'absent') { Remove-Cudnn $root $CheckMode } else { Add-Cudnn $root $Options $CheckMode }
    }
    finally { if ($lock) { $lock.Dispose() } }
}

Export-ModuleMember -Function Get-DamagedCudnnFile, Merge-Cudnn, Read-SoundManifest
