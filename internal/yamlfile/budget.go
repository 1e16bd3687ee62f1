package yamlfile

import (
	"bytes"
	"io"
	"runtime/metrics"
)

// budget ends the input of a parser that is past MaxValues. The parser cannot count values until it has built a whole
// document, and 32 MiB of short ones take it many gigabytes. So this goes by two signs together: more commas and line
// ends than there may be values, and the memory that they would take if they were not just text.
type budget struct {
	io.Reader
	separators int
	start      uint64
	spent      bool
}

func newBudget(data []byte) *budget {
	separators := bytes.Count(data, []byte(",")) + max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r")))
	return &budget{Reader: bytes.NewReader(data), separators: separators, start: allocated()}
}

func (b *budget) Read(p []byte) (int, error) {
	const bytesPerValue = 450
	if b.spent = b.separators > MaxValues && allocated()-b.start > MaxValues*bytesPerValue; b.spent {
		return 0, io.ErrUnexpectedEOF
	}
	return b.Reader.Read(p)
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
