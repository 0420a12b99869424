package reckon

import (
	"cmp"
	"fmt"
	"io"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/record"
)

// giveUpContainer forgets the hosted container. A server call that can no
// longer be answered goes too, with the messages since it was made, so the
// model is told which of our calls had finished by then.
func (r *run) giveUpContainer(text string) {
	s := r.state
	say := "The code container has been replaced: its variables and files are gone."
	if s.container == "" {
		say = "The server's tools have been reset."
	}
	if len(s.serverCalls) > 0 {
		say += " Your last use of a server tool did not finish, and has been removed from the conversation." + r.recount(s.sinceServer)
	}
	r.note(record.Note{Topic: record.TopicContainer, Text: text, Say: say})
}

// fetchFiles saves the files that hosted code made. A failure is noted, and the run goes on.
func (r *run) fetchFiles(blocks []claude.Block) {
	if r.cfg.OutDir == nil {
		return
	}
	for _, b := range blocks {
		for _, id := range b.FileIDs() {
			r.deliver() // the reply is paid for, so store it first
			path, err := r.fetchFile(id)
			if err != nil {
				r.note(record.Note{Topic: record.TopicFiles, Text: fmt.Sprintf("file %s of hosted code was not saved: %v", id, err)})
			} else {
				r.note(record.Note{Topic: record.TopicFiles, Text: "hosted code made " + path, Files: []string{path}})
			}
		}
	}
}

func (r *run) fetchFile(id string) (path string, err error) {
	err = r.client.Download(r.ctx, id, func(name string, content io.Reader) (err error) {
		path, err = outdir.Save(r.cfg.OutDir(r.conv.id), cmp.Or(name, id), content)
		return err
	})
	return path, err
}
