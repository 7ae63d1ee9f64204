package services

// unions is a set of disjoint sets of numbers. Each is known by its lowest.
type unions []int

func newUnions(size int) unions {
	u := make(unions, size)
	for i := range u {
		u[i] = i
	}
	return u
}

func (u unions) find(i int) int {
	for u[i] != i {
		u[i] = u[u[i]]
		i = u[i]
	}
	return i
}

func (u unions) join(a, b int) {
	a, b = u.find(a), u.find(b)
	u[max(a, b)] = min(a, b)
}

// cycles gives two nodes the same number if each can be reached from the other.
// It is Tarjan's algorithm, over the edges that leave each node.
func cycles(edges [][]int) []int {
	const open = -1
	visited, lowest, component := make([]int, len(edges)), make([]int, len(edges)), make([]int, len(edges))
	var stack []int
	clock := 0
	var visit func(node int)
	visit = func(node int) {
		clock++
		visited[node], lowest[node], component[node] = clock, clock, open
		bottom := len(stack)
		stack = append(stack, node)
		for _, next := range edges[node] {
			if visited[next] == 0 {
				visit(next)
			}
			if component[next] == open {
				lowest[node] = min(lowest[node], lowest[next])
			}
		}
		if lowest[node] == visited[node] {
			for _, member := range stack[bottom:] {
				component[member] = node
			}
			stack = stack[:bottom]
		}
	}
	for node := range edges {
		if visited[node] == 0 {
			visit(node)
		}
	}
	return component
}
