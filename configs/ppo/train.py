"""Trains Stable-Baselines3's PPO to scale Montage, and saves it as ppo.zip. Usage: train.py [STEPS]"""
import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from troupe.sb3 import VecEnv

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
torch.set_num_threads(1)  # The network is too small to gain from more.

envs = VecMonitor(VecEnv("troupe/Autoscale-v0", 128, workflow="montage:100", cloud="tiered", runtime_scale=10))
model = PPO("MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=4, gamma=1.0, ent_coef=0.01,
            learning_rate=lambda left: 0.002 * left, seed=0)
model.learn(steps)
model.save("ppo.zip")

mean_reward, _ = evaluate_policy(model, envs, n_eval_episodes=1000)
print(f"mean objective: {-mean_reward:.4f}")
