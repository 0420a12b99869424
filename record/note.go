package record

// A Note is a remark for people. It never changes what a run does.
type Note struct {
	Topic string   `json:"topic"` // one of the constants below, or the application's own
	Text  string   `json:"text,omitempty"`
	Files []string `json:"files,omitempty"` // made by hosted code
}

// The topics of notes.
const (
	TopicDepth      = "depth"      // how the model is to think was set or changed
	TopicAdjusted   = "adjusted"   // the model cannot do what was asked, so the nearest setting is used
	TopicModel      = "model"      // the model is about to retire, or has no known price
	TopicPlan       = "plan"       // a plan was asked for
	TopicGoOn       = "go_on"      // the model was told to carry on, after a plan or a limit
	TopicLastRound  = "last_round" // the model was asked for its best answer so far
	TopicCutCall    = "cut_call"   // the output limit fell inside a call
	TopicStuck      = "stuck"      // the model was told that it makes no progress
	TopicSilent     = "silent"     // the model ended its turn with no words
	TopicAlert      = "alert"      // a threshold of Config.Alerts was passed
	TopicCacheMiss  = "cache_miss" // the cache served less than it should have
	TopicRenewal    = "renewal"    // the cache was kept warm during a wait
	TopicTools      = "tools"      // the tools or system prompt differ from the recorded ones
	TopicFiles      = "files"      // hosted code made files
	TopicSubagent   = "subagent"   // a subagent begins, or spends under this run's cap
	TopicData       = "data"       // the application's own remark
	TopicSteer      = "steer"      // the user sent this message during the run
	TopicCorrection = "correction" // a check refused the answer, and the model was sent back
	TopicFallback   = "fallback"   // another model goes on with the run
	TopicCompacted  = "compacted"  // a summary has replaced the earlier messages

	TopicDropped    = "thinking_dropped" // the API dropped earlier thinking
	TopicUnbind     = "unbind"           // from here on it is asked to, rather than refuse
	TopicStrip      = "strip_thinking"   // all earlier thinking is left out
	TopicStripMedia = "strip_media"      // so are all earlier images and documents
	TopicContainer  = "container"        // the hosted container and its unfinished work are given up
	TopicOverflow   = "overflow"         // the window is full, so a summary is due
	TopicOwnSummary = "own_summary"      // the server gives none, so the model is to write it
	TopicDropRound  = "drop_round"       // the last round is left out, to make room for one
	TopicFeatureOff = "feature_off"      // the server has refused an optional [Feature]
	TopicWebUses    = "web_uses"         // the cap has changed how often a reply may use each web tool
	TopicDropMedia  = "drop_media"       // the images and documents that the API has named are left out
	TopicWithheld   = "withheld"         // the run may not use some of the server's tools, so requests leave them out
	TopicDeclined   = "declined"         // all since the last answer is left out, since the model declined to go on
)
