- id: gfxlens-check
  name: gfxlens check
  description: Finds missing nops and waits in AMD GPU assembly
  entry: gfxlens check
  language: python
  files: \.(s|amdgcn)$
  # It uses all cores by itself.
  require_serial: true
