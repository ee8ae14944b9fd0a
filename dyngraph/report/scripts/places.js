// Each community's place on the map: a cell of a hexagonal grid, which it keeps for as long as it lives.
//
// Places follow from the births and deaths alone, in their order, so they are the same in every view of a run and do not
// move when more windows come. A part that splits off goes beside its parent, and a group that comes back takes its old cell.

const DIRECTIONS = [
  [1, 0],
  [0, 1],
  [-1, 1],
  [-1, 0],
  [0, -1],
  [1, -1],
];
const CELLS_TRIED_NEAR_A_PARENT = 19; // two rings around it

export class Places {
  #spiral = [[0, 0]];
  #numbers = new Map([["0,0", 0]]); // each cell's place in the spiral
  #owners = new Map(); // by cell
  #cells = new Map(); // by community, the cells that it has had, each with the window from which it had it
  #leastFree = 0;
  nCellsUsed = 0;

  #cellNumbered(number) {
    while (this.#spiral.length <= number) {
      const ring = Math.round(Math.sqrt(this.#spiral.length / 3) + 0.4);
      let [q, r] = [0, -ring];
      for (const [dq, dr] of DIRECTIONS) {
        for (let step = 0; step < ring; step++) {
          this.#numbers.set(`${q},${r}`, this.#spiral.length);
          this.#spiral.push([q, r]);
          [q, r] = [q + dq, r + dr];
        }
      }
    }
    return this.#spiral[number];
  }

  #near(cell) {
    const [q, r] = this.#cellNumbered(cell);
    this.#cellNumbered(Math.max(this.nCellsUsed, CELLS_TRIED_NEAR_A_PARENT));
    const around = this.#spiral
      .slice(0, CELLS_TRIED_NEAR_A_PARENT)
      .map(([dq, dr]) => this.#numbers.get(`${q + dq},${r + dr}`));
    return around.filter((number) => number <= this.nCellsUsed); // so that the map stays compact
  }

  #place(community, window, parent) {
    const [before, parents] = [community, parent].map((id) => this.#cells.get(id)?.at(-1).cell);
    const wishes = [...(before == null ? [] : [before]), ...(parents == null ? [] : this.#near(parents))];
    while (this.#owners.has(this.#leastFree)) this.#leastFree += 1;
    const cell = wishes.find((wish) => !this.#owners.has(wish)) ?? this.#leastFree;
    this.#owners.set(cell, community);
    this.#cells.set(community, [...(this.#cells.get(community) ?? []), { cell, window }]);
    this.nCellsUsed = Math.max(this.nCellsUsed, cell + 1);
  }

  #free(community) {
    const cell = this.#cells.get(community)?.at(-1).cell;
    if (this.#owners.get(cell) !== community) return;
    this.#owners.delete(cell);
    this.#leastFree = Math.min(this.#leastFree, cell);
  }

  // Take in changes, in the order of their windows.
  follow(changes) {
    for (const [window, own] of Map.groupBy(changes, (change) => change.first)) {
      const ofKinds = (...kinds) => kinds.flatMap((kind) => own.filter((change) => change.kind === kind));
      for (const { community } of ofKinds("merge", "death")) this.#free(community);
      for (const { community, other } of ofKinds("resurgence", "split", "birth")) this.#place(community, window, other);
    }
  }

  // The centre of a community's cell in a window. Neighbouring cells are 1 apart.
  of(community, window) {
    if (!this.#cells.has(community)) this.#place(community, 0); // its birth is in results that were deleted
    const cells = this.#cells.get(community);
    return this.centreOf((cells.findLast((own) => own.window <= window) ?? cells[0]).cell);
  }

  centreOf(cell) {
    const [q, r] = this.#cellNumbered(cell);
    return { x: q + r / 2, y: (r * Math.sqrt(3)) / 2 };
  }
}
