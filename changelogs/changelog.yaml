---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Observes, plans, proves and reports, and installs the stack on Debian.
