package bulk

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/batch"
	"github.com/reckon/reckon/internal/transcript"
)

// A row is an item with its conversation.
type row struct {
	batch.Row
	*Item
	conv   *reckon.Conversation // kept between rounds if no journal has its record
	result *reckon.Result       // nil until it has been asked
	open   bool                 // there is more to do for it
}

// loadRows returns the rows of a job, as the journal has them if it knows the job. A row's
// id comes from its content, so rows may be added, removed or moved between two tries.
func loadRows(ctx context.Context, agent *reckon.Agent, job *Job, items []Item, known bool) ([]row, error) {
	rows, repeats, taken := make([]row, len(items)), map[[sha256.Size]byte]int{}, map[string]bool{}
	for i := range items {
		r := &rows[i]
		r.Item, r.open = &items[i], true
		switch {
		case r.ID == "":
			sum := digest(job, r.Item)
			r.Conversation = fmt.Sprintf("%s-%x-%d", job.ID, sum[:10], repeats[sum])
			repeats[sum]++
		case taken[r.ID]:
			return nil, fmt.Errorf("%s: an earlier item has the ID %q too", r.name(i), r.ID)
		default:
			r.Conversation, taken[r.ID] = job.ID+"-"+r.ID, true
		}
		if known {
			if err := r.load(ctx, agent); err != nil {
				return nil, fmt.Errorf("%s: %w", r.name(i), err)
			}
		}
	}
	return rows, nil
}

// load reads how far the row has got.
func (r *row) load(ctx context.Context, agent *reckon.Agent) error {
	entries, err := agent.Conversation(r.Conversation).ReadEntries(ctx)
	if err != nil {
		return err
	}
	var t transcript.Transcript
	replay := reckon.NewReplay(r.Conversation, agent.Redactor())
	for i := range entries {
		if err := t.Follows(&entries[i]); err != nil {
			return err
		}
		t.Apply(&entries[i])
		replay.Add(entries[i])
	}
	if t.Question() != nil {
		r.Observe(&t)
		r.result, r.open = replay.Result(), t.Active()
	}
	return nil
}

func digest(job *Job, it *Item) (sum [sha256.Size]byte) {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q", job.Schema, it.Question)
	for _, path := range it.Files {
		if f, err := os.Open(path); err == nil { // else the row fails when it is run
			n, _ := io.Copy(h, io.LimitReader(f, 64<<20))
			fmt.Fprintf(h, " %d", n)
			f.Close()
		}
	}
	return [sha256.Size]byte(h.Sum(nil))
}
