agents:
  support: { team: default }
  intern: { team: default, scope: { skills: [quote] } }
context: { session_idle: 2d, task_idle: 3h }
routing:
  rules:
    - { skill: quote, keywords: [how much, 多少钱] }
groups:
  buyers: { skills: [quote, charge] }
policies:
  - { name: hide_mail, skills: [quote], mask: [email] }
connect: { url: "https://mesh.example.com", gateway: support }
credentials:
  crm: { kind: api_key, owners: [default] }
