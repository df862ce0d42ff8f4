# Private: how the PowerShell modules end.

function Complete-Module($Module, [scriptblock]$Work) {
    # The work returns the module's result, or throws the message for the user.
    try { $result = & $Work }
    catch { $Module.FailJson($_.Exception.GetBaseException().Message, $_) }
    foreach ($name in $result.Keys) {
        if ($name -ne 'diff') { $Module.Result[$name] = $result[$name] }
    }
    if ($result.diff) { $Module.Diff.before, $Module.Diff.after = $result.diff.before, $result.diff.after }
    $Module.ExitJson()
}

Export-ModuleMember -Function *
