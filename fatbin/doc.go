// Package fatbin reads the GPU code inside CUDA programs and libraries.
//
// A [File] holds modules, one for each CUDA source file. A [Module] holds images: the same code
// built for several targets, as machine code (a cubin) or as PTX, which the driver compiles when
// no machine code fits. The driver picks one [Image] from each module.
//
// Files are recognised by content, on any host: ELF, PE, COFF objects, static archives, and bare
// fat binaries, cubins and PTX. [Open] and [NewFile] read headers and leave payloads for later.
// [Read] takes one pass over a stream, such as a member of a compressed archive.
//
// No size in a header is trusted. A damaged file gives a [*FormatError] with the offset.
package fatbin
