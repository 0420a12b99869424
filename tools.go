package reckon

// Tools returns the tools that the model can call, as it sees them: with a
// Schema in the form that the API takes, and with the Description that
// [Tool.Describe] gave. Call them through [Conversation.CallTool].
func (a *Agent) Tools() []Tool {
	var tools []Tool
	for _, t := range a.tools.all {
		if t.Callers != CodeOnly && !t.forwards {
			seen := t.Tool
			seen.Schema = t.declared
			tools = append(tools, seen)
		}
	}
	return tools
}
