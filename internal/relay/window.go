package relay

// window holds the deliveries that are not acknowledged, in the source's order.
// Jobs finish in any order, but leave it only from the front.
type window[D, P any] struct {
	open []*Job[D, P] // the first is never done
	// next is the first of open that this pass has not sent.
	next int
	// finished have left open, and wait for their acknowledgement.
	finished []D
}

func (w *window[D, P]) size() int { return len(w.open) + len(w.finished) }

func (w *window[D, P]) add(j *Job[D, P]) { w.open = append(w.open, j) }

// peek returns the next job that this pass has to deal with, or nil.
func (w *window[D, P]) peek() *Job[D, P] {
	for w.next < len(w.open) && w.open[w.next].done {
		w.next++
	}
	if w.next == len(w.open) {
		return nil
	}
	return w.open[w.next]
}

func (w *window[D, P]) advance() { w.next++ }

// rewind starts another pass.
func (w *window[D, P]) rewind() { w.next = 0 }

func (w *window[D, P]) finish(j *Job[D, P]) {
	j.done = true
	for len(w.open) > 0 && w.open[0].done {
		w.finished = append(w.finished, w.open[0].Delivery)
		w.open[0] = nil
		w.open = w.open[1:]
		w.next = max(w.next-1, 0)
	}
}

// leadingMarkers returns the markers that nothing open comes before.
func (w *window[D, P]) leadingMarkers() (markers []*Job[D, P]) {
	for _, j := range w.open {
		if !j.marker {
			break
		}
		markers = append(markers, j)
	}
	return markers
}

// forgetFinished is for when they have been acknowledged.
func (w *window[D, P]) forgetFinished() {
	clear(w.finished)
	w.finished = w.finished[:0]
}
