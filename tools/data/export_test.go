package data

// RunAs runs the tool in a given scope, as the door does for a call from code.
var RunAs = (*DB).run
