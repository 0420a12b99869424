package reckon_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

const tinyPDF = "%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n3 0 obj <</Type /Page /Parent 2 0 R>> endobj\n%%EOF\n"

func picture(t testing.TB, format string, width, height int, noisy bool) reckon.Attachment {
	t.Helper()
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	img.Set(0, 0, color.White)
	if noisy {
		_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	}
	var b bytes.Buffer
	encode := map[string]func() error{
		"png":  func() error { return (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&b, img) },
		"jpeg": func() error { return jpeg.Encode(&b, img, nil) },
		"gif":  func() error { return gif.Encode(&b, img, nil) },
	}
	if err := encode[format](); err != nil {
		t.Fatal(err)
	}
	return reckon.Attachment{Name: "picture.bin", Data: b.Bytes()}
}

// firstAttachment returns the media type and bytes of the first block of a request.
func firstAttachment(t *testing.T, r *rt.Request) (string, []byte) {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(strings.Trim(r.Field("messages.0.content.0.source.data"), `"`))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Trim(r.Field("messages.0.content.0.source.media_type"), `"`), data
}

func TestAttachmentsAreSentAsTheyAre(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Rounds(rt.Say("Seen.")))
	for want, a := range map[string]reckon.Attachment{
		"image/png": picture(t, "png", 20, 10, false), "image/jpeg": picture(t, "jpeg", 20, 10, false),
		"image/gif": picture(t, "gif", 20, 10, false), "application/pdf": {Data: []byte(tinyPDF)},
	} {
		watch(t, agent.Stream(t.Context(), "What is it?", a), reckon.Done)
		mediaType, data := firstAttachment(t, srv.Last())
		equal(t, "media type", mediaType, want)
		equal(t, "same bytes", bytes.Equal(data, a.Data), true)
	}
}

func TestALargeImageIsMadeToFit(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Rounds(rt.Say("Seen.")))
	for want, a := range map[string]reckon.Attachment{
		"2000x2": picture(t, "png", 9000, 9, false), "1x2000": picture(t, "jpeg", 1, 9000, false), "1000x950": picture(t, "png", 1000, 950, corpus.Size(false, true)),
	} {
		watch(t, agent.Stream(t.Context(), "What is it?", a), reckon.Done)
		mediaType, data := firstAttachment(t, srv.Last())
		size, format, err := image.DecodeConfig(bytes.NewReader(data))
		equal(t, "error", err, nil)
		equal(t, "size", fmt.Sprint(size.Width, "x", size.Height), want)
		equal(t, "media type", mediaType, "image/"+format)
		equal(t, "within 5 MB, encoded", base64.StdEncoding.EncodedLen(len(data)) <= 5_000_000, true)
	}
}

func TestThinLinesSurviveScaling(t *testing.T) {
	img := image.NewGray(image.Rect(0, 0, 16_000, 16))
	for i := 0; i < len(img.Pix); i += 8 {
		img.Pix[i] = 240
	}
	var file bytes.Buffer
	equal(t, "error", png.Encode(&file, img), nil)
	agent, srv := start(t, reckon.Config{}, rt.Say("Seen."))
	watch(t, agent.Stream(t.Context(), "What is it?", reckon.Attachment{Data: file.Bytes()}), reckon.Done)
	_, data := firstAttachment(t, srv.Last())
	scaled, err := png.Decode(bytes.NewReader(data))
	equal(t, "error", err, nil)
	equal(t, "the mean of eight pixels", color.GrayModel.Convert(scaled.At(1000, 1)).(color.Gray).Y, 30)
}

func BenchmarkAttachAPhoto(b *testing.B) {
	photo := picture(b, "jpeg", 8000, 6000, false)
	agent, err := reckon.New(reckon.Config{APIKey: "dummy-key"})
	b.ReportAllocs()
	for err == nil && b.Loop() {
		err = agent.NewConversation().Submit(b.Context(), "What is it?", photo)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestABadAttachmentNeverEnters(t *testing.T) {
	agent, srv := start(t, reckon.Config{})
	conv := agent.NewConversation()
	whole := picture(t, "png", 50, 50, true).Data
	large := reckon.Attachment{Data: append([]byte(tinyPDF), make([]byte, 12<<20)...)}
	for says, attachments := range map[string][]reckon.Attachment{
		"notes.txt is not a PNG": {{Name: "notes.txt", Data: []byte("hello")}},
		"damaged":                {{Data: whole[:len(whole)/2]}},
		"cut off":                {{Data: []byte(tinyPDF[:40])}},
		"larger than 20 MB":      {{Data: make([]byte, 21<<20)}},
		"65535 by 65535":         {{Data: []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")}},
		"limit is 30 MB":         {large, large},
	} {
		mentions(t, watch(t, conv.Stream(t.Context(), "What is it?", attachments...), reckon.Failed).Error, says)
	}
	equal(t, "entries and requests", len(conv.Entries())+len(srv.Requests()), 0)
}

func TestAttachReadsAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.pdf")
	_, err := reckon.Attach(path)
	mentions(t, fmt.Sprint(err), path)
	equal(t, "write", os.WriteFile(path, []byte(tinyPDF), 0o600), nil)
	a, err := reckon.Attach(path)
	equal(t, "attachment", fmt.Sprint(a.Name, " ", string(a.Data), err), "report.pdf "+tinyPDF+"<nil>")
	equal(t, "grow", os.Truncate(path, 1<<30), nil)
	_, err = reckon.Attach(path)
	mentions(t, fmt.Sprint(err), "report.pdf is larger than 20 MB")
}

func TestAToolsImagesReachTheModel(t *testing.T) {
	plots := append([]reckon.Attachment{{Name: "bad.png"}}, slices.Repeat([]reckon.Attachment{picture(t, "png", 4, 4, false)}, 11)...)
	plot := tool("plot", func(context.Context) (any, error) { return reckon.Output{Text: "plotted", Attachments: plots}, nil })
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{plot}}, rt.Reply(rt.Think("Plot."), rt.Call("plot", nil)),
		rt.Fail(400, "Could not process image"), rt.Say("Done."))
	got := ask(t, agent, "Plot it.", reckon.Done)
	first := srv.Requests()[1].Results[0]
	equal(t, "images", first.Images, 9)
	mentions(t, first.Text, "plotted", "bad.png is not", "2 more")

	equal(t, "notes on the refusal", len(got.notes(record.TopicStripMedia)), 1)
	equal(t, "images after it", srv.Last().Results[0].Images, 0)
	mentions(t, srv.Last().Results[0].Text, "plotted", "removed")
}

func TestAPNGWithADamagedOptionalChunkIsRepaired(t *testing.T) {
	clean := picture(t, "png", 4, 4, false)
	const afterHeader = 33
	damaged := slices.Concat(clean.Data[:afterHeader], []byte("\x00\x00\x00\x01tEXtx\x00\x00\x00\x00"), clean.Data[afterHeader:])
	agent, srv := start(t, reckon.Config{}, rt.Say("A dot."))
	if _, err := agent.Run(t.Context(), "What is it?", reckon.Attachment{Data: damaged}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(srv.Last().Body(), base64.StdEncoding.EncodeToString(clean.Data)) {
		t.Error("the request does not hold the image without that chunk")
	}
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	img := image.NewGray(image.Rect(0, 0, 48, 32))
	for i := range 16 * 16 {
		img.Pix[i/16*img.Stride+i%16] = 255 // the corner that is stored first
	}
	var file bytes.Buffer
	equal(t, "error", jpeg.Encode(&file, img, nil), nil)
	withExif := func(tiff string) reckon.Attachment {
		segment := "\xff\xe1\x00" + string([]byte{byte(8 + len(tiff))}) + "Exif\x00\x00" + tiff
		return reckon.Attachment{Data: slices.Insert(bytes.Clone(file.Bytes()), 2, []byte("\xff\xe0\x00\x02"+segment)...)}
	}
	agent, srv := start(t, reckon.Config{}, rt.Rounds(rt.Say("Seen.")))
	// The sizes and corners are those that Pillow's exif_transpose gives.
	for i, want := range []string{"48x32 8,8", "48x32 40,8", "48x32 40,24", "48x32 8,24", "32x48 8,8", "32x48 24,8", "32x48 24,40", "32x48 8,40"} {
		n := string([]byte{byte(i + 1)})
		for _, tiff := range []string{
			"MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + n + "\x00\x00",
			"II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00" + n + "\x00\x00\x00",
		} {
			watch(t, agent.Stream(t.Context(), "What is it?", withExif(tiff)), reckon.Done)
			_, data := firstAttachment(t, srv.Last())
			seen, err := jpeg.Decode(bytes.NewReader(data))
			equal(t, "error", err, nil)
			size := seen.Bounds().Size()
			got := fmt.Sprint(size.X, "x", size.Y)
			for _, p := range []image.Point{{8, 8}, {size.X - 8, 8}, {8, size.Y - 8}, size.Sub(image.Pt(8, 8))} {
				if r, _, _, _ := seen.At(p.X, p.Y).RGBA(); r > 1<<15 {
					got += fmt.Sprint(" ", p.X, ",", p.Y)
				}
			}
			equal(t, fmt.Sprint("orientation ", i+1), got, want)
			for _, broken := range []string{tiff[:2*i], tiff[:4] + "\xff\xff\xff\xff" + tiff[8:]} {
				equal(t, "with broken Exif", agent.NewConversation().Submit(t.Context(), "What is it?", withExif(broken)), nil)
			}
		}
	}
}

func TestOnlyClaudeIsSentAPDF(t *testing.T) {
	pdf := reckon.Attachment{Name: "bill.pdf", Data: []byte(tinyPDF)}
	scan := tool("scan", func(context.Context) (any, error) { return reckon.Output{Attachments: []reckon.Attachment{pdf}}, nil })
	srv := rt.Config{Models: []claude.Model{claude.Guess("qwen3")}}.Start(t, rt.Reply(rt.Call("scan", nil)), rt.Say("I cannot read it."))
	agent := agentFor(t, srv, reckon.Config{Model: "qwen3", Tools: []reckon.Tool{scan}})
	mentions(t, watch(t, agent.Stream(t.Context(), "What is it?", pdf), reckon.Failed).Error, "bill.pdf", "only Claude")
	ask(t, agent, "Scan it.", reckon.Done)
	mentions(t, srv.Last().Results[0].Text, "Not shown", "only Claude")
}

// largePhoto returns a JPEG of 24 megapixels.
func largePhoto(t testing.TB) reckon.Attachment {
	var data bytes.Buffer
	if err := jpeg.Encode(&data, image.NewGray(image.Rect(0, 0, 6000, 4000)), nil); err != nil {
		t.Fatal(err)
	}
	return reckon.Attachment{Data: data.Bytes()}
}

func TestACancelDoesNotWaitForAnImage(t *testing.T) {
	agent, _ := start(t, reckon.Config{})
	conv := agent.NewConversation()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	watch(t, conv.Stream(ctx, "Look.", largePhoto(t)), reckon.Cancelled)
	equal(t, "entries, which need the scaled image", len(conv.Entries()), 0)
}

func BenchmarkCancelWhileScaling(b *testing.B) {
	agent, _ := start(b, reckon.Config{})
	photo := largePhoto(b)
	var late time.Duration
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), 20*time.Millisecond)
		deadline, _ := ctx.Deadline()
		_, _ = agent.Run(ctx, "Look.", photo)
		late = max(late, time.Since(deadline))
		cancel()
	}
	b.ReportMetric(float64(late.Microseconds())/1000, "worst-ms-late")
}

func TestOnlyTheImageThatTheAPINamesIsDropped(t *testing.T) {
	dot := picture(t, "png", 4, 4, false)
	plot := tool("plot", func(context.Context) (any, error) {
		return reckon.Output{Text: "plotted", Attachments: []reckon.Attachment{dot, dot, dot}}, nil
	})
	for name, c := range map[string]struct {
		refusal rt.Turn
		left    int // of the four images
	}{
		"by its path":    {rt.Fail(400, "An image is corrupt.").ErrorCode("media_processing_failed", "messages.2.content.0.content.1"), 3},
		"two by theirs":  {rt.Fail(400, "Too large.").ErrorCode("image_dimensions_too_large", "messages.2.content.0.content.1", "messages.2.content.0.content.3"), 2},
		"in the message": {rt.Fail(400, "messages.2.content.0.tool_result.content.2.image.source.base64.data: Could not process image"), 3},
		"an earlier one": {rt.Fail(400, "An image is corrupt.").ErrorCode("media_processing_failed", "messages.0.content.0"), 3},
		"a path to text": {rt.Fail(400, "An image is corrupt.").ErrorCode("media_processing_failed", "messages.2.content.0.content.0"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := reckon.Config{Tools: []reckon.Tool{plot}, Depth: reckon.Deep}
			agent, srv := start(t, cfg, rt.Reply(rt.Think("Plot."), rt.Call("plot", nil)), c.refusal, rt.Say("Done.").Times(2))
			conv := agent.NewConversation()
			watch(t, conv.Stream(t.Context(), "Plot it.", dot), reckon.Done)
			ask(t, restore(t, agent, throughJSON(t, conv.Entries())), "And now?", reckon.Done)
			for _, r := range generated(srv)[2:] {
				equal(t, "images", strings.Count(r.Body(), `"type":"image"`), c.left)
				equal(t, "thinking is kept", strings.Contains(r.Body(), `"signature"`), c.left > 0)
			}
		})
	}
	t.Run("of the question itself", func(t *testing.T) {
		agent, _ := start(t, reckon.Config{}, rt.Fail(400, "An image is corrupt.").ErrorCode("media_processing_failed", "messages.0.content.0"))
		mentions(t, watch(t, agent.Stream(t.Context(), "What is this?", dot), reckon.Failed).Error, "corrupt")
	})
}
