package native

import (
	"encoding/binary"
	"io"

	"github.com/ClickHouse/ch-go/compress"

	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// A compressed frame has a checksum, a method, and its two sizes.
const (
	frameHeaderSize = 16 + 1 + 4 + 4
	frameSize       = 1 << 20 // what servers send, and we too
	maxFrameSize    = 16 << 20
)

// frameGuard checks each frame's sizes before the decompressor allocates for them.
type frameGuard struct {
	in     *wire.Reader
	header []byte // not yet passed on
	body   int
}

func (g *frameGuard) Read(p []byte) (int, error) {
	if len(g.header) == 0 && g.body == 0 {
		header := g.in.Take(frameHeaderSize)
		if g.in.Err() == nil {
			const counted = 9 // the method and sizes count as compressed bytes
			g.body = g.in.Within(uint64(binary.LittleEndian.Uint32(header[17:])-counted), "bytes in a compressed frame", maxFrameSize)
			g.in.Within(uint64(binary.LittleEndian.Uint32(header[21:])), "bytes in a decompressed frame", maxFrameSize)
		}
		if g.in.Err() != nil {
			return 0, g.in.Err()
		}
		g.header = header
	}
	if len(g.header) > 0 {
		n := copy(p, g.header)
		g.header = g.header[n:]
		return n, nil
	}
	n, err := g.in.Read(p[:min(len(p), g.body)])
	g.body -= n
	return n, err
}

// frameWriter compresses what is written to it, a frame at a time.
type frameWriter struct {
	out        io.Writer
	compressor *compress.Writer
	pending    []byte
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), frameSize-len(w.pending))
		if w.pending, rest = append(w.pending, rest[:n]...), rest[n:]; len(w.pending) == frameSize {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *frameWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	err := w.compressor.Compress(w.pending)
	if w.pending = w.pending[:0]; err == nil {
		_, err = w.out.Write(w.compressor.Data)
	}
	return err
}
