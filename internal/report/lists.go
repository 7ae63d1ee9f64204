package report

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// list is never nil, so that JSON has [] for it.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func indexes[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

// groupBy gathers the items that have the same key, in the order of each group's first.
func groupBy[T any, Key comparable](items []T, keyOf func(T) Key) (groups [][]T) {
	index := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		i, known := index[key]
		if !known {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func insertAll(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
}
