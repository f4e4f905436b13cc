"""Chooses the rails that a machine should have, among its NICs. topology.py supplies the facts.

The hardware decides first: how near a card is, its model, and how it is fitted. Only between parts that are equal in
all that does it count which of them have a cable, and then the majority speaks for each. So a rail that dies stays one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..model.devices import PciDevice
from ..model.rail_kinds import EFA
from .candidates import CandidatePort, Card, Distance, Function

T = TypeVar("T")
Model = tuple[str, str]

# A port that is slower than this is more likely for management.
_RAIL_GBPS = 100
_BLUEFIELDS = ("a2d2", "a2d6", "a2dc", "a2df")


@dataclass(frozen=True)
class Choice:
    functions: list[Function]
    # The working cards that are as near and as fast as a rail, and that only a few GPUs have.
    runners_up: list[Card]


def choose(gpus: Sequence[str], cards: Sequence[Card]) -> Choice:
    if not (gpus and cards):
        return Choice([], [])
    # Jobs use every EFA that an instance was given. A ConnectX beside them only manages its NVSwitches.
    if efas := [function for card in cards for function in card.functions if function.kind is EFA]:
        return Choice(efas, [])
    options = _options(gpus, _of_the_rails_models(gpus, _in_the_running(gpus, cards)))
    pool = _Pool(options)
    users = pool.share_out()
    chosen = [card for card in cards if card in users]
    runners_up = [card for card in pool.cards if card not in users and pool.is_sound(card) and not card.in_use]
    return Choice(_functions({card: users[card] for card in chosen}), runners_up)


def ports_of(functions: Sequence[Function]) -> dict[Function, list[CandidatePort]]:
    """A device may have ports that are never used, as one for four planes has twelve."""
    cabled = Counter(port.state.number for each in functions for port in each.ports if port.cabled)
    alive = Counter(number for each in functions for number in _numbers(each) if any(p.cabled for p in each.ports))
    found = {}
    for function in functions:
        own = [
            port
            for port in function.ports
            if port.listed or _by_vote(port.cabled, cabled[port.state.number], alive[port.state.number])
        ]
        found[function] = own or [port for port in function.ports if port.cabled] or list(function.ports[:1])
    return found


def _numbers(function: Function) -> list[int]:
    return [port.state.number for port in function.ports]


def _by_vote(cabled: bool, votes: int, voters: int) -> bool:
    """What most of its like are, a part is. In a tie it speaks for itself."""
    return votes * 2 > voters or (votes * 2 == voters and cabled)


def _in_the_running(gpus: Sequence[str], cards: Sequence[Card]) -> Sequence[Card]:
    switched = [card for card in cards if card.switched and not card.direct]
    # On a board that gives each GPU its own card, a GPU that has lost its card must not take the storage's.
    served = sum(any(card.distances[gpu].reach == 0 for card in switched) for gpu in gpus)
    # Nor is one more card a rail, where the GPUs divide evenly over those under their switches and not over all.
    like_them = [card for card in cards if card.nic.model in {each.nic.model for each in switched}]
    uneven = len(switched) > 1 and len(gpus) % len(switched) == 0 and len(like_them) == len(switched) + 1
    if min(served, len(switched)) * 2 > len(gpus) or (uneven and len(gpus) % len(like_them)):
        return [card for card in cards if card.switched or (card.ours and served < len(gpus))]
    # A small host may do everything over one card, and have one more that nobody has cabled.
    free = [card for card in cards if not card.in_use]
    if len(free) == 1 and not (free[0].cabled or free[0].switched):
        equals = [card for card in cards if card.cabled and card.infiniband == free[0].infiniband]
        if any(card.capacity >= free[0].capacity and card.nic.model == free[0].nic.model for card in equals):
            return [card for card in cards if card.in_use]
    return cards


def _of_the_rails_models(gpus: Sequence[str], cards: Sequence[Card]) -> list[Card]:
    """Leave out the models that are there for storage or management."""
    models = {same[0].nic.model: same for same in _groups(cards, lambda card: card.nic.model)}
    merit = {model: _merit(its, cards, len(gpus)) for model, its in models.items()}
    main = max(merit, key=merit.__getitem__)
    winners, beaten = set(), set()
    for gpu in gpus:
        rivals = dict.fromkeys(card.nic.model for card in _within_reach(gpu, cards))
        best = max(rivals, key=merit.__getitem__)
        winners.add(best)
        beaten |= rivals.keys() - {best}
    kept = {main} | {model for model in winners - beaten if _can_join(models[model], models[main])}
    return [card for card in cards if card.nic.model in kept or card.ours]


def _within_reach(gpu: str, cards: Sequence[Card]) -> list[Card]:
    """Those under the GPU's switch, or else those on its CPU, or else all."""
    reach = min(card.distances[gpu].reach for card in cards)
    return [card for card in cards if card.distances[gpu].reach == reach]


def _merit(own: Sequence[Card], cards: Sequence[Card], gpus: int) -> tuple[float, ...]:
    """Of the model that the cards `own` are of. Between likely ones, what they can carry together decides."""
    capacity = _capacity(own)
    count = min(sum(map(_weight, own)), gpus * max(map(_weight, own)))
    # One card with no link, beside a fast one of another model that is not just for the login, is a spare.
    # One that has an address and has lost its link tells no rate, and may be the dead rail.
    others = (card for card in cards if card.cabled and not card.front and card not in own)
    rivals = any(card.gbps >= _RAIL_GBPS or not card.gbps for card in others)
    likely = [card for card in own if _weight(card) == 1]
    spare = len(likely) == 1 and not likely[0].cabled and rivals
    return (
        any(card.ours for card in own),
        any(card.switched for card in own) and (capacity * 4 > _capacity(cards) or not capacity),
        not spare,
        capacity * count,
        count,
        any(card.infiniband for card in own),
        capacity,
        own[0].nic.device not in _BLUEFIELDS,
        any(card.cabled for card in own),
        max(card.gbps for card in own),
    )


def _weight(card: Card) -> float:
    """A card that the host uses for something else counts half, unless its place or its fabric speaks for it."""
    likely = card.switched or (card.infiniband and not card.front)
    return 0.5 if card.in_use and not likely else 1


def _capacity(cards: Sequence[Card]) -> float:
    return max(card.capacity for card in cards)


def _can_join(own: Sequence[Card], main: Sequence[Card]) -> bool:
    """Whether one job can use both models, without the one holding the other back too far."""
    return (
        own[0].nic.vendor == main[0].nic.vendor
        and any(card.infiniband for card in own) == any(card.infiniband for card in main)
        and (not _capacity(own) or _capacity(own) * 2 >= _capacity(main))
    )


def _options(gpus: Sequence[str], cards: Sequence[Card]) -> dict[str, list[Card]]:
    """Each GPU's nearest cards. One that is in use hides no other, unless it is under a switch with a GPU."""
    free = [card for card in cards if card.switched or card.ours or not card.in_use]
    options = {}
    for gpu in gpus:
        near = _within_reach(gpu, cards)
        # The other CPU's card is worth a look only if it is set up already, or if the near ones are for the login.
        far = [card for card in free if card.ours or all(each.front for each in near)]
        limit = min(card.distances[gpu] for card in [card for card in near if card in free] or far or near)
        options[gpu] = [card for card in cards if card.distances[gpu] <= limit]
    return options


class _Pool:
    """The cards that are nearest to some GPU. There may be more of them than the machine has rails."""

    def __init__(self, options: Mapping[str, Sequence[Card]]) -> None:
        self._options = options
        self.cards = list(dict.fromkeys(card for own in options.values() for card in own))
        self._fastest: dict[Model, float] = {}
        for card in self.cards:
            self._fastest[card.nic.model] = max(card.gbps, self._fastest.get(card.nic.model, 0))
        layers = Counter(card.infiniband for card in self.cards)
        cabled = Counter(card.infiniband for card in self.cards if card.cabled)
        self._infiniband = max(layers, key=lambda layer: (layers[layer], cabled[layer], layer))
        self._odd = _unlike_most(self.cards, _slot, lambda card: len(card.functions), lambda card: card.capacity)

    def is_sound(self, card: Card) -> bool:
        fast = card.gbps >= self._fastest[card.nic.model]
        return card.declared or (card.cabled and fast and card.infiniband == self._infiniband)

    def share_out(self) -> Counter[Card]:
        """The cards that are rails, each with the number of GPUs that took it."""
        users: Counter[Card] = Counter()
        all_are_meant = self._all_are_meant()
        for _round in range(self._cards_for_each_gpu()):
            for own in sorted(self._options.values(), key=len):
                usable = [card for card in own if all_are_meant or self.is_sound(card)] or own
                users[min(usable, key=lambda card: (users[card], self._doubts(card)))] += 1
        users.update(card for card in self.cards if card.declared and card not in users)
        return users

    def _doubts(self, card: Card) -> tuple[int, ...]:
        return (
            not card.ours,
            card.in_use and not card.declared,
            card.infiniband != self._infiniband,
            self._odd[card],
            not card.declared,
            not self.is_sound(card),
            not card.cabled,
        )

    def _all_are_meant(self) -> bool:
        """Whether the GPUs are spread over the cards whatever their state. If not, a card with no link is a spare."""
        gpus, cards, sound = len(self._options), len(self.cards), sum(map(self.is_sound, self.cards))
        return cards >= gpus or not sound or (gpus % cards == 0 and sound > 1)

    def _cards_for_each_gpu(self) -> int:
        """A further card for each GPU counts where most GPUs have one that works."""
        gpus = len(self._options)
        cards = [card for card in self.cards if card.switched or card.declared or not card.in_use]
        fitted, sound = len(cards), sum(map(self.is_sound, cards))
        count = 1
        while fitted * 2 > (2 * count + 1) * gpus and sound * 2 >= (2 * count + 1) * gpus:
            count += 1
        return count


def _slot(card: Card) -> str | None:
    """A board wires each of its switches alike, so its rails hang on ports of the same number."""
    return card.nic.upstream[-1].rpartition(":")[2] if card.switched and card.nic.upstream else None


def _unlike_most(cards: Collection[Card], *traits: Callable[[Card], Hashable]) -> Counter[Card]:
    """In how many traits each card differs from what more than half of them have."""
    odd: Counter[Card] = Counter()
    for trait in traits:
        usual, count = Counter(map(trait, cards)).most_common(1)[0]
        if count * 2 > len(cards):
            odd.update(card for card in cards if trait(card) != usual)
    return odd


def _functions(users: Mapping[Card, int]) -> list[Function]:
    """A card's second port is a rail where most cards of its model have theirs cabled like the first."""
    found: list[Function] = []
    for cards in _groups(users, lambda card: card.nic.model):
        functions = [function for card in cards for function in card.functions]
        voters = [function for card in cards if card.cabled for function in card.functions]
        places = {same[0].place: same for same in _groups(voters, lambda function: function.place)}
        quality = {place: _quality(same) for place, same in places.items()}
        best = max(quality.values(), default=None)
        wanted = {
            function
            for function in functions
            if (same := places.get(function.place)) and quality[function.place] == best
            if _by_vote(function.cabled, sum(each.cabled for each in same), len(same))
        }
        for card in cards:
            cabled = [function for function in card.functions if function.cabled]
            # On a card that we have set up, a port that we left out and that has no link was never a rail.
            own = [each for each in (cabled if card.ours else card.functions) if each.declared or each in wanted]
            # With no link anywhere, as on a fresh Ethernet host, GPUs that share a card get a port each.
            found += own or cabled[:1] or card.functions[: 1 if voters else users[card]]
    return found


def _quality(functions: Sequence[Function]) -> tuple[bool, float, bool]:
    """Of the same port on each card. The lesser one is for storage or management."""
    cabled = [function for function in functions if function.cabled]
    return (
        len(cabled) * 2 >= len(functions),
        max((function.gbps for function in cabled), default=0),
        any(function.infiniband for function in cabled),
    )


def _groups(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def assign(
    gpus: Sequence[str], nics: Sequence[PciDevice], distance: Callable[[str, PciDevice], Distance]
) -> dict[str, str]:
    """The GPU of each function, in the order of the GPUs. The rails' addresses follow it, so it must never change."""
    own: dict[str, list[PciDevice]] = {gpu: [] for gpu in gpus}
    left, uses = list(nics), Counter[str]()
    least = {gpu: min(distance(gpu, nic) for nic in nics) for gpu in gpus} if nics else {}
    # A GPU that has no card of its own must not take another's.
    for gpu in sorted(least, key=least.__getitem__):
        if nearest := [nic for nic in left if distance(gpu, nic) == least[gpu]]:
            first = min(nearest, key=lambda nic: uses[nic.card])
            own[gpu].append(first)
            left.remove(first)
            uses[first.card] += 1
    for nic in left:
        ranks = {
            gpu: (distance(gpu, nic), len(own[gpu]), all(nic.card != each.card for each in own[gpu])) for gpu in gpus
        }
        own[min(ranks, key=ranks.__getitem__)].append(nic)
    return {nic.address: gpu for gpu, its in own.items() for nic in its}
