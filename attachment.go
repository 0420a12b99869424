package reckon

// An Attachment is an image (PNG, JPEG, GIF or WebP) or a PDF.
type Attachment struct {
	Name string // for messages; optional
	Data []byte
}
