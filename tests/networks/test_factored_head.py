import pytest
import torch
from torch.distributions import Categorical

from marl.networks.heads import FactoredHead

COUNTS = [2, 2, 5, 3]


@pytest.mark.parametrize("masked", [False, True])
def test_it_is_a_categorical_distribution_for_each_number(masked):
    torch.manual_seed(0)
    head, output = FactoredHead(COUNTS), torch.randn(2, 1, 12).expand(2, 4000, 12)
    allowed = torch.tensor([1, 1, 1, not masked, 1, 1, not masked, 1, 1, 1, 1, 1]).bool()
    valid = allowed.expand_as(output) if masked else torch.ones(2, 4000, 0).bool()
    parts = [Categorical(logits=x) for x in output.masked_fill(~allowed, -1e9).split(COUNTS, -1)]
    choice = head.sample(output, valid)

    for action in (head.draw(output, valid), choice.action):
        shares = torch.cat([part.probs[:, 0] for part in parts], -1)
        torch.testing.assert_close(action.mean(1), shares, atol=0.03, rtol=0)
    taken = [x.argmax(-1) for x in choice.action.split(COUNTS, -1)]
    likelihood = sum(part.log_prob(index) for part, index in zip(parts, taken, strict=True))
    torch.testing.assert_close(head.log_likelihood(output, choice.action, valid), likelihood)
    torch.testing.assert_close(choice.log_probability, -sum(part.entropy() for part in parts))
    for part, best in zip(parts, head.best(output, valid).split(COUNTS, -1), strict=True):
        assert torch.equal(best.argmax(-1), part.mode)
    combinations = 2 * 1 * 4 * 3 if masked else 2 * 2 * 5 * 3
    assert torch.as_tensor(head.most_entropy(valid)).exp().mean() == pytest.approx(combinations)
