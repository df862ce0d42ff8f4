# Prints the syntax, parameters and members in the given files that Windows PowerShell 5.1 and .NET Framework lack.
using namespace System.Management.Automation.Language

$tokens = 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'AndAnd', 'OrOr', 'Clean'
$parameters = 'AsHashtable', 'DateKind', 'AsArray', 'AsByteStream', 'AdditionalChildPath', 'Parallel', 'NoEnumerate', 'LeafBase', 'Stable'
$members = 'ArgumentList', 'GetRelativePath', 'Latin1', 'UnixEpoch', 'WaitForExitAsync', 'Crc32', 'HashData', 'ToHexString', 'Kill'
foreach ($path in $args) {
    $found, $errors = $null
    $tree = [Parser]::ParseFile($path, [ref]$found, [ref]$errors)
    @(
        $errors.ErrorId
        $found.Kind | Where-Object { "$_" -in $tokens }
        $tree.FindAll({ $args[0] -is [CommandParameterAst] }, $true).ParameterName | Where-Object { $_ -in $parameters }
        $tree.FindAll({ $args[0] -is [MemberExpressionAst] }, $true).Member.Value | Where-Object { $_ -in $members }
        $tree.FindAll({ $args[0] -is [VariableExpressionAst] }, $true).VariablePath.UserPath -match '^Is(Windows|Linux|CoreCLR)$'
    ) | Where-Object { $_ } | ForEach-Object { "$(Split-Path $path -Leaf):$_" }
}
