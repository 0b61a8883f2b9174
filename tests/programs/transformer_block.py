"""A small transformer block in plain ttnn. Its last reshape is one that ttnn refuses."""

import torch
import ttnn

TOKENS, WIDTH, HEADS, LAYERS = 2, 256, 4, 2
HEAD = WIDTH // HEADS
device = ttnn.open_device(device_id=0)


def random(*shape):
    return ttnn.from_torch(torch.randn(shape) / 16, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)


def heads(x):
    return ttnn.permute(ttnn.reshape(x, (1, TOKENS, HEADS, HEAD)), (0, 2, 1, 3))


def attention(x):
    q, k, v = (heads(x @ random(WIDTH, WIDTH)) for _ in range(3))
    scores = ttnn.softmax(ttnn.div(q @ ttnn.transpose(k, -2, -1), HEAD**0.5), dim=-1)
    return ttnn.reshape(ttnn.permute(scores @ v, (0, 2, 1, 3)), x.shape) @ random(WIDTH, WIDTH)


def feed_forward(x):
    return ttnn.softplus(x @ random(WIDTH, WIDTH)) @ random(WIDTH, WIDTH)


x = random(1, 1, TOKENS, WIDTH)
for _ in range(LAYERS):
    x = x + attention(ttnn.rms_norm(x, weight=random(WIDTH), epsilon=1e-5))
    x = x + feed_forward(ttnn.rms_norm(x, weight=random(WIDTH), epsilon=1e-5))
per_token = ttnn.reshape_on_device(x, 1, TOKENS, 1, WIDTH)
print(ttnn.to_torch(per_token).shape)
ttnn.close_device(device)
