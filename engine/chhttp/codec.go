package chhttp

import (
	"cmp"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// codecs maps the name of a compression to its Content-Encoding.
var codecs = map[string]string{
	"none": "", "lz4": "lz4", "lz4hc": "lz4", "zstd": "zstd", "gzip": "gzip", "deflate": "deflate", "br": "br",
}

const maxZstdWindow = 128 << 20 // what the server's highest level uses

func decompress(encoding string, r io.Reader) (io.ReadCloser, error) {
	switch encoding {
	case "", "identity":
		return io.NopCloser(r), nil
	case "lz4":
		return io.NopCloser(lz4.NewReader(r)), nil
	case "zstd":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case "gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	}
	return nil, fmt.Errorf("the answer has the unknown Content-Encoding %q", encoding)
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }

// compressTo takes level 0 for a fast default.
func compressTo(w io.Writer, encoding string, level int) (io.WriteCloser, error) {
	switch encoding {
	case "lz4":
		writer := lz4.NewWriter(w)
		return writer, writer.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
	case "zstd":
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(level, 1))))
	case "gzip":
		return gzip.NewWriterLevel(w, min(cmp.Or(level, 3), gzip.BestCompression))
	case "deflate":
		return zlib.NewWriterLevel(w, min(cmp.Or(level, 3), zlib.BestCompression))
	case "br":
		return brotli.NewWriterLevel(w, min(cmp.Or(level, 3), brotli.BestCompression)), nil
	}
	return plainWriter{w}, nil
}
