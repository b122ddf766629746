// Package layers has only tests. They check the imports and the map of the whole module.
package layers
