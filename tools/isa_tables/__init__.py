"""Generates crates/isa/tables from the LLVM 24 inside the triton==3.9.0 wheel."""
