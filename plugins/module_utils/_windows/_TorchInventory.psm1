# Private: which files in an environment the collection installed and nobody has changed. Only those are deleted.

#AnsibleRequires -PowerShell ._Files

$InventoryName = '.gpulab-files.json'
$Kept = '.gpulab-kept-'
# What venv and conda make, and no package lists.
$Skeleton = '^(gpulab\.json|pyvenv\.cfg|\.gitignore|python\.exe|conda-meta/history|Scripts/(pythonw?\.exe|(de)?activate(\.(bat|fish|ps1))?))$'

function Test-Link([IO.FileSystemInfo]$Item) { [bool]($Item.Attributes -band [IO.FileAttributes]::ReparsePoint) }

function Add-FolderContent([IO.DirectoryInfo]$Folder, [string]$Prefix, [hashtable]$Found) {
    foreach ($item in $Folder.GetFileSystemInfos()) {
        if ($item -is [IO.FileInfo]) { $Found["$Prefix$($item.Name)"] = $item }
        elseif (-not (Test-Link $item)) { Add-FolderContent $item "$Prefix$($item.Name)/" $Found }
    }
}

function Get-EveryFile([string]$Path) {
    # Under names such as Lib/site-packages/torch/version.py. Junctions are not entered.
    $found = @{}
    if (Test-Folder $Path) { Add-FolderContent (Resolve-NativePath $Path) '' $found }
    $found
}

function Get-Stamp([IO.FileInfo]$File) { "$($File.Length) bytes at $($File.LastWriteTimeUtc.Ticks)" }

function Get-EveryStamp([string]$Path) {
    $stamps = @{}
    foreach ($file in (Get-EveryFile $Path).GetEnumerator()) { $stamps[$file.Key] = Get-Stamp $file.Value }
    $stamps
}

function Get-PackagedFile([hashtable]$Files, [scriptblock]$IsChosen = { $true }) {
    # The names that pip's and conda's lists give. $IsChosen gets a list, and its package unless it is conda's.
    $names = @{}
    foreach ($file in $Files.GetEnumerator()) {
        if ($file.Key -match $Skeleton) { $names[$file.Key] = $true }
        elseif ($file.Key -match '^Lib/site-packages/([^/-]+)-[^/]+\.dist-info/RECORD$') {
            if (-not (& $IsChosen $file.Value ($Matches[1] -replace '[-_.]+', '-'))) { continue }
            $names[$file.Key] = $true
            foreach ($line in [regex]::Matches([IO.File]::ReadAllText($file.Value.FullName), '(?m)^"?(.+?)"?,[^,\n]*,\d*\r?$')) {
                $names[("Lib/site-packages/$($line.Groups[1].Value)" -replace '\\', '/' -replace '^Lib/site-packages/\.\./\.\./')] = $true
            }
        }
        elseif ($file.Key -match '^conda-meta/[^/]+\.json$' -and (& $IsChosen $file.Value $null)) {
            foreach ($name in @($file.Key) + @((Read-Json $file.Value.FullName).files)) { $names[("$name" -replace '\\', '/')] = $true }
        }
    }
    $names
}

function Get-InstalledFile([string]$Path) {
    # Each one's name, with its stamp.
    $files, $ours = (Get-EveryFile $Path), @{}
    $inventory, $record = (Read-Json "$Path/$InventoryName"), (Read-Json "$Path/gpulab.json")
    if ($inventory) {
        foreach ($line in $inventory.files) {
            $name, $stamp = "$line" -split '\|', 2
            if ($files[$name] -and (Get-Stamp $files[$name]) -eq $stamp) { $ours[$name] = $stamp }
        }
    }
    elseif ($record) {
        # Earlier releases took no inventory. They wrote their record last, so whatever is newer is someone else's.
        $finished = $files['gpulab.json'].LastWriteTimeUtc
        $isOurs = { $args[0].LastWriteTimeUtc -le $finished -and (-not $args[1] -or $args[1] -in $record.packages) }
        foreach ($entry in (Get-PackagedFile $files $isOurs).GetEnumerator()) {
            $file = $files[$entry.Key]
            if ($file -and $file.LastWriteTimeUtc -le $finished) { $ours[$entry.Key] = Get-Stamp $file }
        }
    }
    $ours
}

function Write-Inventory([string]$Path, [hashtable]$Stamps) {
    $lines = foreach ($file in $Stamps.GetEnumerator()) { "$($file.Key)|$($file.Value)" }
    Write-Json "$Path/$InventoryName" @{ format = 1; files = @($lines) }
}

function Remove-EmptyFolder([IO.DirectoryInfo]$Folder) {
    if (Test-Link $Folder) { return }
    foreach ($inner in $Folder.GetDirectories()) { Remove-EmptyFolder $inner }
    if (-not $Folder.GetFileSystemInfos()) { $Folder.Delete() }
}

function Move-Folder([string]$Source, [string]$Target) {
    try { [IO.Directory]::Move((Resolve-NativePath $Source), (Resolve-NativePath $Target)) }
    catch { throw "$Source cannot be moved ($($_.Exception.GetBaseException().Message)). End the programs that use it, and run again." }
}

function Save-Remainder([string]$Folder, [string]$Environment) {
    if (Test-Folder $Folder) { Remove-EmptyFolder (Resolve-NativePath $Folder) }
    if (-not (Test-Folder $Folder)) { return }
    $number = 1
    while ((Test-Folder "$Environment$Kept$number") -or (Test-File "$Environment$Kept$number")) { $number++ }
    Move-Folder $Folder "$Environment$Kept$number"
}

function Clear-InstalledFolder([string]$Folder, [string]$Environment) {
    # What the collection did not install moves to a name of its own, so that this one is free.
    $ours, $files = (Get-InstalledFile $Folder), (Get-EveryFile $Folder)
    foreach ($file in $files.GetEnumerator()) {
        $source = $file.Key -replace '(^|/)__pycache__/([^/]+?)\.[^./]+(\.opt-\d)?\.pyc$', '$1$2.py'
        $isCompiled = $source -ne $file.Key -and ($ours[$source] -or -not $files[$source])
        if ($ours[$file.Key] -or $isCompiled) { $file.Value.Delete() }
    }
    Remove-File "$Folder/$InventoryName"
    Save-Remainder $Folder $Environment
}

function Invoke-InPlace([string]$Path, [scriptblock]$Install) {
    # Adds what is installed to the inventory, and keeps the files of others that it replaces.
    $aside, $before, $ours = "$Path.gpulab-new", (Get-EveryStamp $Path), (Get-InstalledFile $Path)
    Save-Remainder $aside $Path
    $atRisk = @((Get-PackagedFile (Get-EveryFile $Path)).psbase.Keys | Where-Object { $before[$_] -and -not $ours[$_] -and $_ -notmatch '\.pyc$|^gpulab\.json$' })
    foreach ($name in $atRisk) {
        $copy = Resolve-NativePath "$aside/$name"
        New-Folder ([IO.Path]::GetDirectoryName($copy))
        [IO.File]::Copy((Resolve-NativePath "$Path/$name"), $copy)
    }
    try { & $Install }
    finally {
        $after = Get-EveryStamp $Path
        foreach ($entry in (Get-PackagedFile (Get-EveryFile $Path)).GetEnumerator()) {
            if ($after[$entry.Key] -and $after[$entry.Key] -ne $before[$entry.Key]) { $ours[$entry.Key] = $after[$entry.Key] }
        }
        Write-Inventory $Path $ours
        foreach ($name in $atRisk) { if ($after[$name] -eq $before[$name]) { Remove-File "$aside/$name" } }
        Save-Remainder $aside $Path
    }
}

function Get-KeptFolder([string]$Path) {
    $parent, $name = $Path -split '[\\/](?=[^\\/]+$)'
    foreach ($folder in Get-FolderName "$parent/" | Sort-Object) {
        if ($folder.StartsWith("$name$Kept", [StringComparison]::OrdinalIgnoreCase)) { "$parent\$folder" }
    }
}

Export-ModuleMember -Function Clear-InstalledFolder, Get-EveryStamp, Get-KeptFolder, Invoke-InPlace, Move-Folder, Write-Inventory
