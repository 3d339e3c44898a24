#pragma once

/// Defines `name` as a file's text. The build must list the file among the source's dependencies.
// NOLINTBEGIN(bugprone-macro-parentheses, *-avoid-c-arrays)
#define POLYTOME_EMBED(name, path)                                                              \
  asm(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n.incbin \"" path \
      "\"\n.byte 0\n.popsection");                                                              \
  extern "C" const char name[];
// NOLINTEND(bugprone-macro-parentheses, *-avoid-c-arrays)
