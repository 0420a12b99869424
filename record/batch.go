package record

// A Batch is a job's record of one Message Batch. It has an entry with
// Requests before it is submitted, and then one with Settled.
type Batch struct {
	// Requests are the custom ids, each the Batched of a row's [Request].
	Requests []string `json:"requests,omitempty"`
	// Settled is the seq of the entry whose outcome this is.
	Settled int `json:"settled,omitempty"`
	// IDs are the batches that may hold those requests. There is one, unless the
	// submission failed or its answer was lost.
	IDs []string `json:"ids,omitempty"`
}
