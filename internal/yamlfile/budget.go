package yamlfile

import (
	"bytes"
	"io"
	"runtime/metrics"
)

// budget ends the input of a parser that is past MaxValues. The parser cannot count values until it has built a whole
// document, and 32 MiB of short ones take it many gigabytes. So this goes by two signs together: enough of the marks
// that begin a value or two, and the memory that the values would take if the marks were not just text.
type budget struct {
	io.Reader
	marks int
	start uint64
	spent bool
}

func newBudget(data []byte) *budget {
	b := &budget{Reader: bytes.NewReader(data), start: allocated()}
	for _, mark := range []byte(",-[{?:") {
		b.marks += bytes.Count(data, []byte{mark})
	}
	return b
}

func (b *budget) Read(p []byte) (int, error) {
	const bytesPerValue = 450
	if b.spent = b.marks > MaxValues/2 && allocated()-b.start > MaxValues*bytesPerValue; b.spent {
		return 0, io.ErrUnexpectedEOF
	}
	return b.Reader.Read(p)
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
