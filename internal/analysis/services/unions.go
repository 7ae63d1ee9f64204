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
