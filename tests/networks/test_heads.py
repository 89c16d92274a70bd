import torch
from torch.distributions import Categorical, Normal, TanhTransform, TransformedDistribution

from marl.networks.heads import GaussianHead, GumbelHead

ALL_VALID = torch.ones(0, dtype=torch.bool)


def test_the_squashed_log_probability_equals_torch_distributions():
    torch.manual_seed(0)
    output = torch.randn(2, 50, 6, dtype=torch.float64) / 2
    choice = GaussianHead().sample(output, ALL_VALID)
    peer = TransformedDistribution(Normal(output[..., :3], output[..., 3:].exp()), TanhTransform())
    expected = peer.log_prob(choice.action).sum(-1)
    torch.testing.assert_close(choice.log_probability, expected, atol=1e-5, rtol=0)


def test_the_log_probability_and_its_gradient_are_finite_at_saturation():
    output = torch.tensor([[[80.0, -80.0, 50.0, -50.0]]], requires_grad=True)
    choice = GaussianHead().sample(output, ALL_VALID)
    assert choice.action.abs().eq(1).all()
    assert choice.log_probability.isfinite().all()
    assert torch.autograd.grad(choice.log_probability.sum(), output)[0].isfinite().all()


def test_gumbel_samples_follow_the_softmax_of_the_valid_actions_and_pass_gradients():
    torch.manual_seed(0)
    logits = torch.tensor([0.0, 5.0, 1.0, 2.0], requires_grad=True)
    valid = torch.tensor([True, False, True, True])
    choice = GumbelHead().sample(logits.expand(1, 20_000, 4), valid)
    peer = Categorical(logits=logits[valid])
    assert set(choice.action.flatten().tolist()) == {0, 1}
    assert choice.action[..., 1].sum() == 0
    torch.testing.assert_close(choice.action.mean((0, 1))[valid], peer.probs, atol=0.01, rtol=0)
    torch.testing.assert_close(choice.log_probability[0, 0], -peer.entropy())
    assert torch.autograd.grad(choice.action[..., 0].sum(), logits)[0][0] > 0
    assert GumbelHead().best(logits, valid).tolist() == [0, 0, 0, 1]
