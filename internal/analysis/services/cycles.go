package services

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
