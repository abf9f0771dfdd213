agents:
  support: { team: default }
  intern: { team: default, scope: { skills: [quote] } }
context: { session_idle: 2d, task_idle: 3h }
routing:
  rules:
    - { skill: quote, keywords: [how much, 多少钱] }
