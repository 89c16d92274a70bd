"""A group's actors: everything that is needed to act, and nothing that only training needs."""

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from marl.core.batch import Moment
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.encoders import make_encoder
from marl.networks.heads import FactoredHead, GaussianHead, GreedyHead, GumbelHead, TanhHead
from marl.networks.masks import MaskedLinear
from marl.networks.normalizer import Normalizer
from marl.networks.own import OwnLayers
from marl.networks.perceptron import mlp


class Policy(nn.Module):
    """Normaliser, encoder, dense layers and action head. Tensors are [agent, row, ...]."""

    samples = False  # outside training it draws its action, in place of taking the likeliest

    def __init__(self, group: Group, architecture: Architecture) -> None:
        super().__init__()
        self.group = group
        self.architecture = architecture
        members = 1 if architecture.shared else group.size
        self.normalizer = Normalizer(group) if architecture.normalize else nn.Identity()
        self.encoder = make_encoder(members, group, architecture)
        continuous = GaussianHead() if architecture.stochastic else TanhHead()
        discrete = (
            GumbelHead() if architecture.epsilon is None else GreedyHead(architecture.epsilon)
        )
        if group.action_form and group.action_form.scored:
            discrete = FactoredHead(group.action_form.counts)
        self.head = discrete if group.one_hot else continuous
        # An encoder with memory has spent the first hidden layer.
        hidden = architecture.hidden[1:] if self.encoder.memory_size else architecture.hidden
        outputs = group.action_size * self.head.outputs_per_action
        sizes = [self.encoder.size, *hidden, outputs]
        self.layers: nn.Sequential = (
            nn.Sequential(OwnLayers(architecture.network, members, sizes))
            if architecture.network
            else mlp(members, sizes, architecture)
        )
        if architecture.masks:
            first, *rest = self.layers  # a mask's gradient is left to autograd
            self.layers = nn.Sequential(MaskedLinear(first, architecture.masks), *rest)
        if isinstance(space := group.action_space, Box):
            self.low = nn.Buffer(torch.tensor(space.low).float(), persistent=False)
            self.high = nn.Buffer(torch.tensor(space.high).float(), persistent=False)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def masked(self) -> MaskedLinear:
        """The first layer, where the architecture has masks."""
        layer = self.layers[0]
        assert isinstance(layer, MaskedLinear)
        return layer

    def forward(self, observation: Tensor, memory: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """The action outside training, as the environment takes it, and the next memory."""
        output, carried = self.step(observation, memory)
        action = (self.head.draw if self.samples else self.head.best)(output, valid)
        return self.to_environment(action), self.remember(carried, action)

    def output(self, moment: Moment) -> Tensor:
        """What the head receives, for a batch from replay that is already normalised."""
        output: Tensor = self.layers(self.encoder(moment.observation, moment.past))
        return output

    def step(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """What the head receives for a raw observation, and what `remember` then needs."""
        features, carried = self.encoder.step(observation, memory, self.normalizer)
        return self.layers(features), carried

    def remember(self, carried: Tensor, action: Tensor) -> Tensor:
        """The next memory, given the action that was really taken."""
        return torch.cat([carried, action], -1) if self.encoder.memory_size else carried

    def observe(self, observation: Tensor, active: Tensor) -> None:
        """Update the normaliser, if there is one."""
        if isinstance(self.normalizer, Normalizer):
            self.normalizer.update(observation, active)

    def blank_memory(self, worlds: int) -> Tensor:
        return torch.zeros(self.group.size, worlds, self.encoder.memory_size, device=self.device)

    def to_environment(self, action: Tensor) -> Tensor:
        """From [-1, 1] to the action space's bounds, or from one-hot to an index."""
        if self.group.discrete:
            return action.argmax(-1)
        middle, reach = (self.high + self.low) / 2, (self.high - self.low) / 2
        return torch.addcmul(middle, reach, action).clamp(self.low, self.high)
