package config

import "io/fs"

// stamp has only the time to go by, because Go keeps a file's index to itself.
func stamp(info fs.FileInfo) uint64 { return uint64(info.ModTime().UnixNano()) }
