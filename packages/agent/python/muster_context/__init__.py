"""The program that serves a context. The agent sends it down a pipe: see src/contexts/program.ts."""
