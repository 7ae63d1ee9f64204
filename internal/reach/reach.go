// Package reach walks a directed graph, such as that of the bindings between exchanges.
package reach

// From lists the starts and every node that next leads to from them, each once, nearest first.
// With next giving the exchanges that feed an exchange, it lists all that lies upstream.
func From[T comparable](starts []T, next func(T) []T) (reached []T) {
	listed := map[T]bool{}
	add := func(nodes []T) {
		for _, node := range nodes {
			if !listed[node] {
				listed[node] = true
				reached = append(reached, node)
			}
		}
	}
	add(starts)
	for i := 0; i < len(reached); i++ {
		add(next(reached[i]))
	}
	return reached
}

// Graph holds, by node, the nodes that it leads to.
type Graph[T comparable] map[T][]T

// Add makes one node lead to another.
func (g Graph[T]) Add(from, to T) { g[from] = append(g[from], to) }

// From lists the starts and every node that they lead to, each once, nearest first.
func (g Graph[T]) From(starts ...T) []T {
	return From(starts, func(node T) []T { return g[node] })
}
