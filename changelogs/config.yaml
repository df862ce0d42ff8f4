---
title: gpulab.cuda
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
mention_ancestor: false
output:
  - file: CHANGELOG.rst
    format: rst
