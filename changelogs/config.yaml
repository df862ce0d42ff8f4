---
title: gpulab.cuda
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
mention_ancestor: false
output:
  - file: CHANGELOG.md
    format: md
    global_toc: false
    per_release_toc: false
