package faultproxy

// Action is what a [Fault] does to a connection.
type Action int

// The actions. None of them resets the server's side.
const (
	// Forward is no fault at all.
	Forward Action = iota
	// Close ends the connection; the client sees FIN.
	Close
	// Reset ends the connection; the client sees RST, which may overtake bytes still under way.
	Reset
	// Stall stops reading in this direction, losing nothing, until the plan changes.
	Stall
	// Discard drops the bytes in this direction and keeps the connection open.
	Discard
)

// Fault lets After bytes pass in one direction and strikes when the next byte arrives. So
// Fault{Action: Close} on responses lets a request run and loses its whole answer.
type Fault struct {
	Action Action
	After  int64
}

// Plan holds a fault for each direction. The zero Plan forwards everything.
type Plan struct {
	Request  Fault // client to server
	Response Fault // server to client
	// Once confines the plan to the first connection that it strikes. Others, such as one that
	// carries a retry or a KILL, then work.
	Once bool
}

type direction int

const (
	request direction = iota
	response
)

func (p Plan) fault(dir direction) Fault {
	if dir == request {
		return p.Request
	}
	return p.Response
}
